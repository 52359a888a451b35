package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func TestAPublishWhoseAnswerIsLostHappensOnce(t *testing.T) {
	run(t, func(r *rig) {
		r.loseAnswer("publish")
		published, err := r.sdk.Publish(r.Context(), event())
		r.Check(err)
		r.loseAnswer("publish")
		batch, err := r.sdk.PublishBatch(r.Context(), []client.Event{event()})
		r.Check(err)
		r.Equal([]any{published.Duplicate, batch[0].Duplicate, r.called("event/publish-batch"), r.Counts("q").Pending}, []any{false, false, 4, 2})
	})
}

func TestACallThatMustNotArriveTwiceIsSentAgainOnlyIfItDidNotArrive(t *testing.T) {
	run(t, func(r *rig) {
		r.Fill("q", 3)
		r.Kill("q", "c")
		one := client.DismissRequest{Limit: 1, Action: client.Action{Reason: "r"}}
		r.loseAnswer("dismiss")
		_, err := r.sdk.Dismiss(r.Context(), "q", one)
		r.Equal([]any{client.CodeOf(err), r.Counts("q").Dismissed}, []any{client.CodeUnreachable, 1})

		r.Stop()
		defer r.After(time.Second, r.Start)()
		_, err = r.sdk.Dismiss(r.Context(), "q", one)
		r.Equal([]any{err, r.Counts("q").Dismissed}, []any{nil, 2})
	})
}

func TestRetriesHonourRetryAfterWithinTheTimeout(t *testing.T) {
	run(t, func(r *rig) {
		for wait, want := range map[string]time.Duration{"7": 7 * time.Second, "60": 0} {
			r.through(func(*http.Request) (*http.Response, error) {
				r.through(nil)
				return reply(http.StatusServiceUnavailable, http.Header{"Retry-After": {wait}})
			})
			start := time.Now()
			_, err := r.sdk.Publish(r.Context(), event())
			r.Equal([]any{time.Since(start), err == nil}, []any{want, want > 0})
		}
	})
}

func TestWithTheServerAwayACallFailsInTimeAndSaysWhy(t *testing.T) {
	run(t, func(r *rig) {
		r.Stop()
		start := time.Now()
		published, err := r.sdk.Publish(r.Context(), event())
		r.Equal([]any{client.CodeOf(err), r.called("event/publish-batch"), time.Since(start) < 6*time.Second, published.ID != ""},
			[]any{client.CodeUnreachable, 9, true, true})
		r.Contains(err.Error(), "cannot reach the server", "dial")

		batch, err := r.sdk.PublishBatch(r.Context(), []client.Event{event()})
		r.Equal([]any{client.CodeOf(err), batch[0].ID != ""}, []any{client.CodeUnreachable, true})

		r.through(silence)
		start = time.Now()
		_, err = r.sdk.Publish(r.Context(), event())
		r.Equal([]any{client.CodeOf(err), time.Since(start)}, []any{client.CodeUnreachable, 30 * time.Second})
		r.Contains(err.Error(), "no answer within 30s")

		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		_, err = r.sdk.Queue(ctx, "q")
		r.Equal(err, context.DeadlineExceeded)
	})
}

// publishAll publishes while the first requests take a moment.
func publishAll(r *rig, events []client.Event, most int64) []error {
	r.through(func(request *http.Request) (*http.Response, error) {
		if time.Sleep(time.Millisecond); request.ContentLength > most {
			return reply(http.StatusRequestEntityTooLarge, nil)
		}
		return r.Transport().RoundTrip(request)
	})
	errs := make([]error, len(events))
	var all sync.WaitGroup
	for i, e := range events {
		all.Go(func() {
			var published client.Published
			if published, errs[i] = r.sdk.Publish(r.Context(), e); errs[i] == nil && published.ID != e.ID {
				errs[i] = errors.New("got the answer of " + published.ID)
			}
		})
	}
	all.Wait()
	return errs
}

func numbered(n int) (events []client.Event) {
	for i := range n {
		events = append(events, client.Event{ID: fmt.Sprint("e", i), Queues: []string{"q"}, Payload: []byte("1")})
	}
	return events
}

func TestConcurrentCallsTravelTogetherAndFailAlone(t *testing.T) {
	run(t, func(r *rig) {
		start := time.Now()
		_, err := r.sdk.Publish(r.Context(), event())
		r.Equal([]any{err, time.Since(start)}, []any{nil, time.Duration(0)})

		events := numbered(1500)
		events[700].Queues = []string{"typo"}
		errs := publishAll(r, events, 1<<20)
		refusal, _ := errors.AsType[*client.Error](errs[700])
		r.Equal([]any{refusal.Code, refusal.Status}, []any{client.CodeNotFound, http.StatusNotFound})
		r.Check(errors.Join(errors.Join(errs[:700]...), errors.Join(errs[701:]...)))
		r.Equal(r.Counts("q").Pending, 1500)
		// The first two requests leave with whoever has come by then, and two more hold all of the rest.
		r.Equal(r.called("event/publish-batch") <= 1+2+2, true)
	})
}

func TestABatchThatIsRefusedWholeIsSplit(t *testing.T) {
	run(t, func(r *rig) {
		events := numbered(50)
		events[30].Payload = []byte(`"` + strings.Repeat("x", 600) + `"`)
		for i, err := range publishAll(r, events, 500) {
			r.Equal([]any{i, err != nil}, []any{i, i == 30})
		}
	})
}

func TestADeadConnectionHoldsOtherCallsForASecondAtMost(t *testing.T) {
	run(t, func(r *rig) {
		r.through(silence)
		for range 2 {
			go func() { _, _ = r.sdk.Publish(r.Context(), event()) }()
			synctest.Wait()
		}
		r.through(nil)
		start := time.Now()
		_, err := r.sdk.Publish(r.Context(), event())
		r.Equal([]any{err, time.Since(start)}, []any{nil, time.Second})
	})
}

func TestAListIsWalkedPageByPage(t *testing.T) {
	run(t, func(r *rig) {
		r.Fill("q", 1001)
		r.Equal(len(servertest.All(r.Server, r.sdk.Deliveries(r.Context(), client.DeliveryFilter{}))), 1001)
		r.Equal(r.called("delivery/list"), 2)
	})
}
