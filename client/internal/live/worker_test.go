package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/servertest"
)

func taking(d time.Duration) client.Handler {
	return func(ctx context.Context, _ *client.Work) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// untilAborted sends the cause.
func untilAborted(causes chan<- error) client.Handler {
	return func(ctx context.Context, _ *client.Work) error {
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return ctx.Err()
	}
}

func TestAWorkerHoldsNoMoreThanItsSlotsKeepsItsLeasesAndAcksLast(t *testing.T) {
	run(t, func(r *rig) {
		ids := r.Fill("q", 7)
		r.work(client.WorkOptions{Concurrency: 5}, taking(time.Minute))
		time.Sleep(59 * time.Second)
		r.Equal(r.Counts("q"), client.Counts{Leased: 5, Pending: 2})
		time.Sleep(2 * time.Second)
		r.Equal(r.Counts("q"), client.Counts{Leased: 2, Delivered: 5})
		r.Equal([]any{r.Outcomes(ids[0]), r.complaints()}, []any{[]string{"delivered"}, ""})
	})
}

func TestOnlyAQuickSuccessHandsItsSlotOnBeforeItIsRecorded(t *testing.T) {
	for name, c := range map[string]struct {
		handler client.Handler
		leased  int
	}{
		"quick":  {taking(0), 6},
		"slow":   {taking(time.Second), 3},
		"failed": {func(context.Context, *client.Work) error { return errors.New("no") }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.Fill("q", 10)
				answer := make(chan struct{})
				defer close(answer)
				r.through(func(request *http.Request) (*http.Response, error) {
					if strings.Contains(request.URL.Path, "settle") {
						<-answer
					}
					return r.Transport().RoundTrip(request)
				})
				r.work(client.WorkOptions{Concurrency: 3}, c.handler)
				time.Sleep(2 * time.Second)
				r.Equal(r.Counts("q"), client.Counts{Leased: c.leased, Pending: 10 - c.leased})
			})
		})
	}
}

func TestWhatAHandlerReturnsIsItsOutcome(t *testing.T) {
	var nothing *client.Failure
	cases := []struct {
		handle func(*client.Work) error
		want   string
	}{
		{func(*client.Work) error { return nil }, "delivered delivered  false"},
		{func(*client.Work) error { return errors.New("a secret\xff" + strings.Repeat("!", 20<<20)) }, "retrying transient error false"},
		{func(*client.Work) error {
			return fmt.Errorf("x: %w", client.Fail(client.Permanent, "invalid_phone", nil))
		}, "dead permanent invalid_phone false"},
		{func(*client.Work) error { return &client.Failure{Kind: "typo", RetryAfter: -1, MaybeSent: true} }, "retrying transient error true"},
		{func(*client.Work) error { return client.Fail(client.Transient, "sms", context.DeadlineExceeded) }, "retrying transient sms true"},
		{func(*client.Work) error {
			return client.Fail(client.Transient, "own", &client.Failure{MaybeSent: true, RetryAfter: 48 * time.Hour})
		}, "dead transient own true"},
		{func(*client.Work) error {
			return errors.Join(client.Fail(client.Transient, "first", nil), &client.Failure{MaybeSent: true})
		}, "retrying transient first true"},
		{func(*client.Work) error { return json.NewDecoder(strings.NewReader("{")).Decode(new(any)) }, "retrying transient error true"},
		{func(*client.Work) error { return client.Obsolete("paid") }, "obsolete obsolete  false"},
		{func(*client.Work) error { return client.Postpone(time.Hour) }, "retrying released  false"},
		{func(w *client.Work) error { return w.Decode(new(string)) }, "dead permanent bad_payload false"},
		{func(*client.Work) error { return &client.Error{Code: client.CodeUnreachable} }, "retrying transient reknock_unreachable false"},
		{func(*client.Work) error { panic("a secret") }, "retrying transient panic true"},
		{func(*client.Work) error { runtime.Goexit(); return nil }, "retrying transient panic true"},
		{func(*client.Work) error { return nothing }, "retrying transient panic true"},
	}
	run(t, func(r *rig) {
		var ids []string
		for i := range cases {
			ids = append(ids, r.Publish(fmt.Sprintf(`{"queues":["q"],"payload":%d}`, i)).Deliveries[0].ID)
		}
		r.work(client.WorkOptions{}, func(_ context.Context, work *client.Work) error {
			i, _ := strconv.Atoi(string(work.Payload))
			return cases[i].handle(work)
		})
		for i, id := range ids {
			d := r.Delivery(id)
			r.Equal(fmt.Sprint(d.State, " ", d.History[0].Outcome, " ", d.Class, " ", d.MaybeSent), cases[i].want)
		}
		r.Contains(r.complaints(), "panicked", "class=invalid_phone")
		r.Lacks(r.complaints(), "a secret")
	})
}

func TestTheDeliveriesOfAWorkerThatIsCutOffRunElsewhereWithinTwelveSeconds(t *testing.T) {
	run(t, func(r *rig) {
		r.Fill("q", 100)
		causes := make(chan error, 100)
		r.work(client.WorkOptions{Concurrency: 100}, untilAborted(causes))
		r.through(silence)
		time.Sleep(10*time.Second + 100*time.Millisecond)
		r.Equal([]any{len(causes), <-causes}, []any{100, client.ErrLeaseLost})
		time.Sleep(1500 * time.Millisecond)
		r.Equal(len(r.Due("q")), 100)
	})
}

func TestAHandlerIsAbortedAtTheTimeoutAndAtTheDeadline(t *testing.T) {
	run(t, func(r *rig) {
		r.Set(`{"name":"q","lease":"30s","timeout":"1m","retry":{"base":"1h"}}`)
		causes, start := make(chan error), time.Now()
		slow := r.Fill("q", 1)[0]
		late := r.Publish(`{"queues":["q"],"payload":1,"deadline":"` + client.Time(start.Add(20*time.Second)).String() + `"}`).Deliveries[0].ID
		r.work(client.WorkOptions{Concurrency: 2}, untilAborted(causes))
		r.Equal([]any{<-causes, time.Since(start)}, []any{client.ErrDeadline, 20 * time.Second})
		r.Equal([]any{<-causes, time.Since(start)}, []any{client.ErrTimeout, 59500 * time.Millisecond})
		synctest.Wait()
		a, b := r.Delivery(late), r.Delivery(slow)
		r.Equal([]any{a.State, a.Class, b.State, b.Class, b.MaybeSent}, []any{client.StateExpired, "deadline", client.StateRetrying, "timeout", true})
	})
}

func TestAHandlerIsAbortedWhenItsReceiptIsVoid(t *testing.T) {
	run(t, func(r *rig) {
		r.Fill("q", 1)
		causes, start := make(chan error, 1), time.Now()
		r.work(client.WorkOptions{Limit: 1}, func(ctx context.Context, work *client.Work) error {
			r.Settle("release", work.Lease)
			return untilAborted(causes)(ctx, work)
		})
		r.Equal([]any{<-causes, time.Since(start) < 4*time.Second}, []any{client.ErrLeaseLost, true})
	})
}

func TestAHandlerThatHangsLosesItsSlotLoudlyAndMayStillAck(t *testing.T) {
	run(t, func(r *rig) {
		r.Set(`{"name":"q","lease":"5s","timeout":"5s","retry":{"base":"1h"}}`)
		ids := r.Fill("q", 2)
		r.work(client.WorkOptions{}, func(_ context.Context, work *client.Work) error {
			if work.DeliveryID == ids[0] {
				time.Sleep(time.Minute)
			}
			return nil
		})
		time.Sleep(40 * time.Second)
		r.Equal(r.Counts("q"), client.Counts{Retrying: 1, Delivered: 1})
		r.Contains(r.complaints(), "its slot is given to other work")
		time.Sleep(time.Minute)
		r.Equal(r.Counts("q"), client.Counts{Delivered: 2})
	})
}

func TestAWorkerOutlastsTheServersAbsence(t *testing.T) {
	run(t, func(r *rig) {
		running := r.Fill("q", 1)[0]
		r.work(client.WorkOptions{Concurrency: 2}, taking(time.Minute))
		time.Sleep(3 * time.Second)
		r.Stop()
		time.Sleep(40 * time.Second)
		r.Start()
		time.Sleep(20 * time.Second)
		r.Equal(r.Outcomes(running), []string{"delivered"})

		r.Stop()
		time.Sleep(10 * time.Minute)
		r.Start()
		r.Fill("q", 1)
		time.Sleep(65 * time.Second)
		r.Equal(r.Counts("q").Delivered, 2)
		r.Contains(r.complaints(), "the server is away")
		r.Equal(strings.Count(r.complaints(), "\n") < 25, true)
	})
}

func TestLostAnswersCostAWorkerNoAttempt(t *testing.T) {
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		r.loseAnswer("consume")
		r.work(client.WorkOptions{}, func(context.Context, *client.Work) error { r.loseAnswer("settle"); return nil })
		time.Sleep(time.Second)
		r.Equal([]any{r.Outcomes(id), r.called("queue/settle")}, []any{[]string{"delivered"}, 2})
	})
}

func TestAWorkerStopsLoudlyOnAWrongTokenOrQueue(t *testing.T) {
	run(t, func(r *rig) {
		r.Equal(client.CodeOf(r.NewClient("wrong").Work(r.Context(), "q", nil, quietly(client.WorkOptions{}))), client.CodeUnauthenticated)
		defer r.After(time.Hour, func() { r.Post("queue/delete/q", `{"reason":"r"}`) })()
		err := r.NewClient(servertest.Token).Work(r.Context(), "q", nil, quietly(client.WorkOptions{}))
		r.Equal(client.CodeOf(err), client.CodeNotFound)
		r.Contains(err.Error(), "the worker of queue q has stopped")
	})
}

func TestAShutdownDrainsAndThenReleases(t *testing.T) {
	run(t, func(r *rig) {
		ids := r.Fill("q", 4)
		deaf := make(chan struct{})
		defer close(deaf)
		stop := r.work(client.WorkOptions{Concurrency: 3}, func(ctx context.Context, work *client.Work) error {
			switch work.DeliveryID {
			case ids[0]:
				return taking(20*time.Second)(ctx, work)
			case ids[1]:
				return client.Fail(client.Transient, "labelled", taking(time.Hour)(ctx, work))
			}
			<-deaf
			return errors.New("too late")
		})
		start := time.Now()
		stop()
		r.Equal(time.Since(start), 26*time.Second)
		r.Equal([][]string{r.Outcomes(ids[0]), r.Outcomes(ids[1]), r.Outcomes(ids[2]), r.Outcomes(ids[3])},
			[][]string{{"delivered"}, {"released"}, {"released"}, nil})
		r.Equal(r.Delivery(ids[1]).MaybeSent, true)
	})
}

func TestAShutdownIsBoundedWithTheServerAway(t *testing.T) {
	run(t, func(r *rig) {
		r.Fill("q", 1)
		stop := r.work(client.WorkOptions{Concurrency: 2, Drain: 2 * time.Second}, taking(time.Second))
		r.through(silence)
		start := time.Now()
		stop()
		r.Equal(time.Since(start), 5*time.Second)
		r.Contains(r.complaints(), "the outcome was not recorded")
	})
}

func TestAnAckThatIsRefusedOnceIsNoOutage(t *testing.T) {
	run(t, func(r *rig) {
		r.Fill("q", 1)
		r.Check(r.sdk.Work(r.Context(), "q", func(context.Context, *client.Work) error {
			r.through(func(*http.Request) (*http.Response, error) {
				r.through(nil)
				return reply(http.StatusTooManyRequests, http.Header{"Retry-After": {"1"}})
			})
			return nil
		}, client.WorkOptions{Limit: 1, Log: slog.New(slog.NewTextHandler(r, nil))}))
		r.Equal([]any{r.Counts("q").Delivered, r.complaints()}, []any{1, ""})
	})
}

func TestAnOutcomeIsOfferedForTwoMinutesAtMost(t *testing.T) {
	run(t, func(r *rig) {
		for retryAfter, want := range map[string]time.Duration{"40": 2 * time.Minute, "3600": 0} {
			r.through(nil)
			r.Fill("q", 1)
			start := time.Now()
			r.Check(r.sdk.Work(r.Context(), "q", func(context.Context, *client.Work) error {
				r.through(func(*http.Request) (*http.Response, error) {
					return reply(http.StatusServiceUnavailable, http.Header{"Retry-After": {retryAfter}})
				})
				return nil
			}, quietly(client.WorkOptions{Limit: 1})))
			r.Equal(time.Since(start), want)
		}
	})
}

func TestUntilIdleTakesWhatItsOwnAcksUnblock(t *testing.T) {
	run(t, func(r *rig) {
		for range 3 {
			r.Publish(`{"queues":["q"],"payload":1,"order_key":"k"}`)
		}
		r.Check(r.sdk.Work(r.Context(), "q", taking(time.Second), client.WorkOptions{Concurrency: 5, UntilIdle: true}))
		r.Equal(r.Counts("q"), client.Counts{Delivered: 3})
	})
}

func TestAPollThatIsCalledOffHandsBackWhatItGotAndTakesNoMore(t *testing.T) {
	run(t, func(r *rig) {
		for arrives, want := range map[bool][]string{true: {"released"}, false: nil} {
			id := r.Fill("q", 1)[0]
			r.through(func(request *http.Request) (*http.Response, error) {
				if r.through(nil); arrives {
					response, err := r.Transport().RoundTrip(request)
					r.Check(err)
					response.Body.Close()
				}
				return silence(request)
			})
			r.work(client.WorkOptions{}, nil)()
			r.Equal(r.Outcomes(id), want)
			r.Drain("q")
		}
	})
}

func TestAHandlerThatStopsItsWorkerIsAcked(t *testing.T) {
	run(t, func(r *rig) {
		r.Fill("q", 2)
		ctx, stop := context.WithCancel(context.Background())
		defer stop()
		start := time.Now()
		r.Check(r.sdk.Work(ctx, "q", func(ctx context.Context, _ *client.Work) error {
			stop()
			return ctx.Err()
		}, client.WorkOptions{}))
		r.Equal([]any{r.Counts("q"), time.Since(start) < time.Second}, []any{client.Counts{Delivered: 1, Pending: 1}, true})
	})
}

func TestASlipInTheKindOfAFailureIsLogged(t *testing.T) {
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		r.work(client.WorkOptions{}, func(context.Context, *client.Work) error { return client.Fail("Permanent", "invalid_phone", nil) })
		r.Equal(r.Outcomes(id), []string{"permanent"})
		r.Contains(r.complaints(), "wrong kind")
	})
}

func TestAContextThatIsFirstUsedAfterItsHandlerHasEndedIsOverAndHasItsValues(t *testing.T) {
	run(t, func(r *rig) {
		type key struct{}
		r.Fill("q", 1)
		var kept context.Context
		var work *client.Work
		r.Check(r.sdk.Work(context.WithValue(r.Context(), key{}, "mine"), "q", func(ctx context.Context, w *client.Work) error {
			kept, work = ctx, w
			return nil
		}, client.WorkOptions{Limit: 1}))
		<-kept.Done()
		work.Progress(50)
		time.Sleep(time.Minute)
		r.Equal([]any{context.Cause(kept), kept.Value(key{}), r.called("queue/settle")}, []any{context.Canceled, "mine", 1})
	})
}

func TestHandlersThatNeverLookAtTheirContextsAllRunAtOnceAndKeepTheirLeases(t *testing.T) {
	run(t, func(r *rig) {
		r.Fill("q", 300)
		r.work(client.WorkOptions{Concurrency: 300}, func(_ context.Context, work *client.Work) error {
			if n, _ := strconv.Atoi(strings.TrimPrefix(work.DeliveryID, "dlv_")); n%3 > 0 {
				time.Sleep(time.Minute)
			}
			return nil
		})
		time.Sleep(59 * time.Second)
		r.Equal(r.Counts("q"), client.Counts{Leased: 200, Delivered: 100})
		time.Sleep(2 * time.Second)
		r.Equal([]any{r.Counts("q"), r.complaints()}, []any{client.Counts{Delivered: 300}, ""})
	})
}
