package sqs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/catalog"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/base/refuse"
)

// A move task is a redrive whose id is move:QUEUE:RANDOM. That id is also the task's handle.

const (
	taskPrefix = "move:"
	running    = "RUNNING"
	mostTasks  = 10
	fastest    = 500 // messages a second
)

type taskHandle struct {
	TaskHandle string `json:",omitzero"`
}

type startRequest struct {
	SourceArn, DestinationArn    string
	MaxNumberOfMessagesPerSecond *int
}

type task struct {
	taskHandle
	Status                            string
	SourceArn                         string
	DestinationArn                    string `json:",omitzero"`
	MaxNumberOfMessagesPerSecond      int    `json:",omitzero"`
	ApproximateNumberOfMessagesMoved  int
	ApproximateNumberOfMessagesToMove int
	FailureReason                     string `json:",omitzero"`
	StartedTimestamp                  int64
}

func (d *door) describeARN(ctx context.Context, c call, parameter, arn string) (*catalog.Description, error) {
	if nameInARN(arn) == "" {
		return nil, invalid(parameter, arn, "It is not the ARN of a queue.")
	}
	q, err := d.Catalog.Describe(ctx, c.Who, nameInARN(arn))
	if client.CodeOf(err) == client.CodeNotFound {
		return nil, noSuchResource.with("The resource that you specified for the %s parameter doesn't exist.", parameter)
	}
	return q, cmp.Or(err, c.Who.NeedsAllTenants())
}

func (d *door) startMoveTask(ctx context.Context, c call, in startRequest) (none taskHandle, _ error) {
	dlq, err := d.describeARN(ctx, c, "SourceArn", in.SourceArn)
	if err != nil {
		return none, err
	} else if err := cmp.Or(d.checkMove(ctx, c, dlq, in), d.checkAllAreDead(ctx, c, dlq.Name), d.checkNoneRuns(ctx, c, dlq.Name)); err != nil {
		return none, err
	}
	request := client.RedriveRequest{
		ID: taskPrefix + dlq.Name + ":" + client.NewID(), Limit: limit.Selection, Action: client.Action{Reason: "StartMessageMoveTask of an SQS client"},
		Controls: client.Controls{Rate: client.PerSecond(float64(*cmp.Or(in.MaxNumberOfMessagesPerSecond, new(0))))},
	}
	destination := nameInARN(in.DestinationArn)
	if destination == "" {
		request.Queues = dlq.Sources
	}
	_, err = d.Recovery.StartRedrive(ctx, c.Who, destination, request)
	return taskHandle{request.ID}, err
}

func (d *door) checkMove(ctx context.Context, c call, dlq *catalog.Description, in startRequest) error {
	if len(dlq.Sources) == 0 {
		return invalidParameter.with("Source queue must be configured as a Dead Letter Queue.")
	} else if in.DestinationArn != "" {
		destination, err := d.describeARN(ctx, c, "DestinationArn", in.DestinationArn)
		if err != nil {
			return err
		} else if !slices.Equal(dlq.Sources, []string{destination.Name}) {
			return unsupported.with("Reknock cannot honour a DestinationArn other than the one source of the dead-letter queue. Leave it out, and each message goes back to its own queue.")
		}
	}
	return checkRange("MaxNumberOfMessagesPerSecond", *cmp.Or(in.MaxNumberOfMessagesPerSecond, new(1)), 1, fastest)
}

// checkAllAreDead refuses a task that would leave messages behind, and yet be completed.
func (d *door) checkAllAreDead(ctx context.Context, c call, dlq string) error {
	q, err := d.Catalog.Get(ctx, c.Who, dlq)
	if n := q.Counts.Pending + q.Counts.Retrying + q.Counts.Leased + q.Counts.Paused; n > 0 {
		return unsupported.with("Reknock cannot move messages that were sent straight to a dead-letter queue, and %s has %d. "+
			"Delete those first, or send back the others with reknock redrive.", dlq, n)
	}
	return err
}

// checkNoneRuns may let two through that start at the same moment. They would still move each message only once.
func (d *door) checkNoneRuns(ctx context.Context, c call, dlq string) error {
	last, err := d.tasksOf(ctx, c, dlq, 1)
	if len(last) > 0 && last[0].Status == running {
		return unsupported.with("There is already a task running. Only one active task is allowed for a source queue arn at a given time.")
	}
	return err
}

type listTasksRequest struct {
	SourceArn  string
	MaxResults *int
}

type listTasksAnswer struct{ Results []task }

func (d *door) listMoveTasks(ctx context.Context, c call, in listTasksRequest) (answer listTasksAnswer, _ error) {
	most := *cmp.Or(in.MaxResults, new(1))
	dlq, err := d.describeARN(ctx, c, "SourceArn", in.SourceArn)
	if err := cmp.Or(err, checkRange("MaxResults", most, 1, mostTasks)); err != nil {
		return answer, err
	}
	answer.Results, err = d.tasksOf(ctx, c, dlq.Name, most)
	return answer, err
}

// tasksOf returns the latest first.
func (d *door) tasksOf(ctx context.Context, c call, dlq string, most int) (tasks []task, _ error) {
	found, err := d.Recovery.RedrivesWithPrefix(ctx, c.Who, taskPrefix+dlq+":", client.Page{Limit: most})
	for i := range found.Items {
		tasks = append(tasks, showTask(c, dlq, &found.Items[i]))
	}
	return tasks, err
}

func showTask(c call, dlq string, r *client.Redrive) task {
	t := task{
		Status: statusOf(r), SourceArn: c.arnOf(dlq), StartedTimestamp: r.StartedAt.Std().UnixMilli(),
		ApproximateNumberOfMessagesMoved: r.Released, ApproximateNumberOfMessagesToMove: r.Selected,
	}
	if interval := r.Rate.Interval(); interval > 0 {
		t.MaxNumberOfMessagesPerSecond = int((time.Second + interval/2) / interval)
	}
	if r.Selector.Queues == nil {
		t.DestinationArn = c.arnOf(r.Queue)
	}
	switch t.Status {
	case running:
		t.TaskHandle = r.ID
	case "FAILED":
		t.FailureReason = cmp.Or(leftBehind(r), phrase.StopCause(r.StopCause))
	}
	return t
}

// leftBehind says why a redrive does not move all that there was, or is "".
func leftBehind(r *client.Redrive) string {
	switch {
	case r.More:
		return fmt.Sprintf("a task moves %d messages at most; start another for the rest", r.Limit)
	case r.Refused.RedriveLimit > 0:
		return fmt.Sprintf("%d stayed, having been moved as often as their queues' max_redrives allow", r.Refused.RedriveLimit)
	case r.Refused.PastDeadline+r.Late > 0:
		return fmt.Sprintf("%d stayed, being past their deadlines", r.Refused.PastDeadline+r.Late)
	}
	return ""
}

// statusOf takes a task for completed once all are released, where the redrive goes on until they have been worked on.
func statusOf(r *client.Redrive) string {
	switch through := r.Left() == 0; {
	case through && leftBehind(r) == "":
		return "COMPLETED"
	case through:
		return "FAILED"
	case r.State != client.RedriveStopped:
		return running
	case r.StopCause == client.StoppedByOperator:
		return "CANCELLED"
	}
	return "FAILED"
}

type cancelAnswer struct{ ApproximateNumberOfMessagesMoved int }

var errNoTask = noSuchResource.with("Task does not exist.")

func (d *door) cancelMoveTask(ctx context.Context, c call, in taskHandle) (none cancelAnswer, _ error) {
	if !strings.HasPrefix(in.TaskHandle, taskPrefix) || refuse.UnlessID("", in.TaskHandle) != nil {
		return none, errNoTask
	}
	r, err := d.Recovery.Redrive(ctx, c.Who, in.TaskHandle)
	switch {
	case client.CodeOf(err) == client.CodeNotFound:
		return none, errNoTask
	case err != nil:
		return none, err
	case statusOf(&r) != running:
		return none, unsupported.with("Only active tasks can be cancelled.")
	}
	r, err = d.Recovery.StopRedrive(ctx, c.Who, r.ID, "CancelMessageMoveTask of an SQS client")
	return cancelAnswer{r.Released}, err
}
