package sqs_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/server"
)

// poisoned makes the queue dlq, and sources of it that each have a dead message for each body.
func poisoned(r *rig, sources []string, all ...string) {
	r.create("dlq")
	for _, source := range sources {
		r.create(source, "RedrivePolicy", policy("dlq", 2))
		for _, body := range all {
			r.send(source, body)
		}
		r.fail(source)
		time.Sleep(time.Second)
	}
}

func TestADeadLetterQueueShowsTheDeadOfItsSources(t *testing.T) {
	run(t, func(r *rig) {
		poisoned(r, []string{"b", "a"}, "poison")
		r.send("dlq", "its own")
		r.Equal(r.depth("dlq"), "3 0 0")
		r.Check(r.delete("dlq", r.one("dlq")))
		dead := r.receive("dlq")
		r.Equal([]string{dead[0].Attributes["DeadLetterQueueSourceArn"], dead[1].Attributes["DeadLetterQueueSourceArn"], dead[0].Attributes["ApproximateReceiveCount"]}, []string{arn("b"), arn("a"), "3"})
		r.Restart()
		r.Equal([]any{len(r.receive("dlq")), r.depth("dlq"), r.Counts("a")}, []any{0, "0 2 0", client.Counts{Dead: 1}})

		r.Equal(codeOf(r.delete("a", dead[1])), "ReceiptHandleIsInvalid")
		for range 2 {
			r.Check(r.delete("dlq", dead[1]))
		}
		r.Check(r.hide("dlq", dead[0], 15))
		began := time.Now()
		r.Equal([]any{r.one("dlq", waiting).MessageId, time.Since(began)}, []any{dead[0].MessageId, 15 * time.Second})
		r.Equal([]any{codeOf(r.hide("dlq", dead[0], 1)), r.Counts("a")}, []any{"MessageNotInflight", client.Counts{Dismissed: 1}})
		r.Check(r.delete("dlq", dead[0])) // another consumer has it now
		r.Equal(r.Counts("b"), client.Counts{Dead: 1})
		dismissals := r.Audit(client.AuditFilter{Action: "dismiss"})
		r.Equal([]any{len(dismissals), dismissals[0].Reason, len(r.Audit(client.AuditFilter{Action: "payload"}))}, []any{1, "deleted from dead-letter queue dlq", 2})
	})
}

func TestALongPollOfADeadLetterQueueHearsOfADeath(t *testing.T) {
	run(t, func(r *rig) {
		r.create("dlq")
		q, began := r.create("q", "RedrivePolicy", policy("dlq", 1), "VisibilityTimeout", "7"), time.Now()
		r.send(q, "1")
		r.send(q, "2")
		r.receive(q)
		var consumers sync.WaitGroup
		for range 2 {
			consumers.Go(func() { r.one("dlq", waiting, func(in *sqs.ReceiveMessageInput) { in.MaxNumberOfMessages = 1 }) })
		}
		consumers.Wait()
		r.Equal(time.Since(began).Truncate(time.Second), 7*time.Second)
	})
}

func TestADeleteSparesADeadLetterThatHasChangedSince(t *testing.T) {
	run(t, func(r *rig) {
		poisoned(r, []string{"q"}, "redriven", "corrected")
		dead := r.receive("dlq")
		r.Redrive("q", `"event_id":"`+*dead[0].MessageId+`"`)
		r.fail("q")
		id, _, _ := strings.Cut(*dead[1].ReceiptHandle, ".")
		r.Act("correct", id, `"payload":{"reknock_text":"mended"}`).OK()
		for _, m := range dead {
			r.Check(r.delete("dlq", m))
		}
		time.Sleep(time.Minute)
		r.Equal(bodies(r.receive("dlq")), []string{"redriven", "mended"})
	})
}

func TestTheDeadNeedTheScopesThatTheyDoElsewhere(t *testing.T) {
	run(t, func(r *rig) {
		poisoned(r, []string{"q"}, "poison")
		const receive = `{"QueueUrl":"dlq"}`
		worker, reader := r.granted(`{"name":"worker","scopes":["work"]}`), r.granted(`{"name":"reader","scopes":["work","reveal"],"queues":["q","dlq"]}`)
		stranger := r.granted(`{"name":"stranger","scopes":["work","reveal","operate"],"queues":["dlq"]}`)
		r.Contains(worker.call("ReceiveMessage", receive).body, "AccessDenied", "scope reveal")
		m := reader.one("dlq")
		r.Equal([]string{
			stranger.call("ReceiveMessage", receive).code(), stranger.call("PurgeQueue", receive).code(), codeOf(stranger.delete("dlq", m)),
			stranger.call("StartMessageMoveTask", `{"SourceArn":"`+arn("dlq")+`"}`).code(), codeOf(worker.hide("dlq", m, 0)), codeOf(reader.delete("dlq", m)),
		}, slices.Repeat([]string{"AccessDenied"}, 6))
		r.Equal([]any{stranger.depth("dlq"), r.Counts("q"), r.Audit(client.AuditFilter{Action: "payload"})[0].Actor}, []any{"0 0 0", client.Counts{Dead: 1}, "reader"})

		owner := r.granted(`{"name":"owner","scopes":["admin"],"queues":["mine"]}`)
		r.Equal(owner.call("CreateQueue", `{"QueueName":"mine","Attributes":{"RedrivePolicy":`+quoted(policy("dlq", 1))+`}}`).code(), "AccessDenied")
		r.With(owner.token).Post("queue/set", `{"name":"mine","sqs":{"dead_letter_queue":"dlq"}}`).Refused(client.CodeForbidden)
	})
}

func TestAMoveTaskIsARedrive(t *testing.T) {
	run(t, func(r *rig) {
		poisoned(r, []string{"a", "b"}, "1", "2", "3")
		start := func(in sqs.StartMessageMoveTaskInput) (*string, error) {
			in.SourceArn = new(arn("dlq"))
			out, err := r.aws.StartMessageMoveTask(r.Context(), &in)
			return cmp.Or(out, &sqs.StartMessageMoveTaskOutput{}).TaskHandle, err
		}
		tasks := func() (all []string) {
			out, err := r.aws.ListMessageMoveTasks(r.Context(), &sqs.ListMessageMoveTasksInput{SourceArn: new(arn("dlq")), MaxResults: new(int32(10))})
			r.Check(err)
			for _, task := range out.Results {
				all = append(all, fmt.Sprint(*task.Status, " ", task.ApproximateNumberOfMessagesMoved, *task.ApproximateNumberOfMessagesToMove, task.TaskHandle != nil))
			}
			return all
		}
		_, err := start(sqs.StartMessageMoveTaskInput{DestinationArn: new(arn("a"))})
		r.Contains(err.Error(), "UnsupportedOperation", "DestinationArn")
		handle, err := start(sqs.StartMessageMoveTaskInput{MaxNumberOfMessagesPerSecond: new(int32(1))})
		r.Check(err)
		time.Sleep(1500 * time.Millisecond)
		_, err = start(sqs.StartMessageMoveTaskInput{})
		r.Equal([]any{codeOf(err), tasks()}, []any{"UnsupportedOperation", []string{"RUNNING 2 6 true"}})

		cancelled, err := r.aws.CancelMessageMoveTask(r.Context(), &sqs.CancelMessageMoveTaskInput{TaskHandle: handle})
		r.Check(err)
		r.Equal([]any{cancelled.ApproximateNumberOfMessagesMoved, r.depth("dlq")}, []any{int64(2), "4 0 0"})
		_, err = start(sqs.StartMessageMoveTaskInput{})
		r.Check(err)
		r.Equal(tasks(), []string{"COMPLETED 4 4 false", "CANCELLED 2 6 false"})
		moved := r.receive("b")
		r.Equal([]any{bodies(moved), moved[0].Attributes["ApproximateReceiveCount"], r.depth("a")}, []any{[]string{"1", "2", "3"}, "1", "3 0 0"})
		r.Contains(r.Get("redrive/list").Body, *handle)

		_, err = r.aws.CancelMessageMoveTask(r.Context(), &sqs.CancelMessageMoveTaskInput{TaskHandle: new("move:dlq:none")})
		r.Equal(errors.As(err, new(*types.ResourceNotFoundException)), true)
	})
}

func TestAMessageCanBeMovedBackOften(t *testing.T) {
	runOnce(t, func(r *rig) {
		poisoned(r, []string{"q"}, "poison")
		for range 5 {
			r.Equal(r.call("StartMessageMoveTask", `{"SourceArn":"`+arn("dlq")+`","DestinationArn":"`+arn("q")+`"}`).code(), "OK")
			r.Equal(r.depth("q"), "1 0 0")
			r.fail("q")
		}
		r.Contains(r.call("ListMessageMoveTasks", `{"SourceArn":"`+arn("dlq")+`"}`).body, `"DestinationArn":"arn:aws:sqs:us-east-1:123456789012:q"`)
	})
}

func TestAMoveTaskThatLeavesMessagesIsNotCompleted(t *testing.T) {
	run(t, func(r *rig) {
		poisoned(r, []string{"q"}, "poison")
		source := `{"SourceArn":"` + arn("dlq") + `"}`
		r.send("dlq", "its own")
		r.Contains(r.call("StartMessageMoveTask", source).body, "UnsupportedOperation", "sent straight")
		r.Check(r.delete("dlq", r.one("dlq")))

		r.Set(`{"name":"q","max_redrives":0}`)
		r.Equal(r.call("StartMessageMoveTask", source).code(), "OK")
		r.Contains(r.call("ListMessageMoveTasks", source).body, `"Status":"FAILED"`, "1 stayed", "max_redrives")
	})
}

func TestARepeatedReceiveGetsTheSameDeadLettersAndAPauseHoldsThem(t *testing.T) {
	run(t, func(r *rig) {
		dlq := r.create("dlq.fifo")
		q := r.create("q.fifo", "RedrivePolicy", policy("dlq.fifo", 1))
		r.sendInGroups(q, "a1 a2 a3")
		r.fail(q)
		attempt := func(id string) func(*sqs.ReceiveMessageInput) {
			return func(in *sqs.ReceiveMessageInput) { in.ReceiveRequestAttemptId, in.MaxNumberOfMessages = &id, 2 }
		}
		first := r.receives(dlq, "a1 a2", attempt("first"))
		r.Equal(r.receive(dlq, attempt("first")), first)

		r.Post("queue/pause/dlq.fifo", `{"reason":"r"}`).OK()
		r.receives(dlq, "", attempt("second"))
		defer r.After(time.Second, func() { r.Post("queue/resume/dlq.fifo", `{"reason":"r"}`).OK() })()
		r.receives(dlq, "a3", attempt("second"), waiting)
	})
}

func TestTheRulesForADeadLetterQueueHoldAtEveryDoor(t *testing.T) {
	run(t, func(r *rig) {
		poisoned(r, []string{"q"})
		r.Set(`{"name":"closed","sqs":{"redrive_permission":"byQueue","allowed_sources":["q"]}}`)
		r.Set(`{"name":"pushes","push":{"webhook":{"url":"http://127.0.0.1:1/"}}}`)
		for _, target := range []string{"missing", "new", "closed", "pushes", "q"} {
			r.Contains(r.Post("queue/set", `{"name":"new","sqs":{"dead_letter_queue":"`+target+`"}}`).Body, `"field":"sqs.dead_letter_queue"`)
		}
		r.Get("queue/get/new").Refused(client.CodeNotFound)
		r.Post("queue/set", `{"name":"dlq","sqs":{"dead_letter_queue":"closed"}}`).Refused(client.CodeInvalid)
		r.Post("queue/set", `{"name":"dlq","sqs":{"dead_letter_queue":"q"}}`).Refused(client.CodeWrongState)
		r.Set(`{"name":"q","sqs":{"dead_letter_queue":"closed"}}`)

		r.Options.Config.Queues = []client.QueueSettings{{Name: "a", SQS: client.SQSSettings{DeadLetterQueue: "z"}}, {Name: "z"}}
		r.Restart()
		r.Stop()
		r.Options.Config.Queues[0].SQS.DeadLetterQueue = "missing"
		_, err := server.Open(r.Context(), r.Options)
		r.Contains(fmt.Sprint(err), "queue a: sqs.dead_letter_queue names missing")
	})
}

func TestAPurgeIsAnAuditedCancel(t *testing.T) {
	run(t, func(r *rig) {
		r.create("dlq.fifo")
		q := r.create("q.fifo", "RedrivePolicy", policy("dlq.fifo", 1))
		r.send(q, "dead", inGroup("g", "1"))
		r.fail(q)
		r.send(q, "in flight", inGroup("g", "2"))
		inFlight := r.one(q)
		r.Fill("q.fifo", limit.Batch+1)
		r.Equal(r.call("PurgeQueue", `{"QueueUrl":"q.fifo"}`).code(), "OK")
		r.Check(r.delete(q, inFlight))
		r.Equal([]any{r.Counts("q.fifo"), r.depth("dlq.fifo")}, []any{client.Counts{Cancelled: limit.Batch + 2, Dead: 1}, "1 0 0"})
		r.send(q, "no repeat", inGroup("g", "2"))
		r.one(q)

		r.Equal(r.call("PurgeQueue", `{"QueueUrl":"dlq.fifo"}`).code(), "OK")
		r.Equal(r.Counts("q.fifo"), client.Counts{Cancelled: limit.Batch + 3, Leased: 1})
		r.Equal([]int{len(r.Audit(client.AuditFilter{Action: "purge"})), len(r.Audit(client.AuditFilter{Action: "cancel"}))}, []int{2, limit.Batch + 3})
	})
}

func TestAPurgeFreesTheSlotsOfWhatWasInFlight(t *testing.T) {
	run(t, func(r *rig) {
		r.Post("provider/set", `{"name":"p","max_in_flight":1}`).OK()
		for _, q := range []string{"a", "b"} {
			r.Set(`{"name":"` + q + `","provider":"p"}`)
			r.send(q, "x")
		}
		r.one("a")
		began := time.Now()
		defer r.After(time.Second, func() { r.call("PurgeQueue", `{"QueueUrl":"a"}`) })()
		r.one("b", waiting)
		r.Equal(time.Since(began), time.Second)
	})
}
