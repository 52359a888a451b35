package live

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
)

func TestAwaitReadsWhatAHandlerSetHoweverLongItTakes(t *testing.T) {
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		r.work(client.WorkOptions{}, func(_ context.Context, work *client.Work) error {
			time.Sleep(5 * time.Minute)
			work.SetResult(json.RawMessage(`{"n": 9007199254740993}`))
			return nil
		})
		var result json.RawMessage
		r.Check(r.sdk.Await(r.Context(), id, &result))
		r.Equal(string(result), `{"n": 9007199254740993}`)
	})
}

func TestAResultThatCannotBeKeptFailsOnlyTheWait(t *testing.T) {
	run(t, func(r *rig) {
		results := []any{math.NaN(), strings.Repeat("x", 20<<20), json.RawMessage("{"), nil}
		ids := r.Fill("q", len(results))
		r.work(client.WorkOptions{}, func(_ context.Context, work *client.Work) error {
			work.SetResult(results[0])
			if results = results[1:]; len(results) == 0 {
				return client.Fail(client.Permanent, "bounced", nil)
			}
			return nil
		})
		for i, want := range []string{"float64 that cannot be written", "1048576 at most", "text that is not JSON", "is dead (bounced)"} {
			lost, _ := errors.AsType[*client.NoResultError](r.sdk.Await(r.Context(), ids[i], new(any)))
			r.Contains(lost.Error(), want)
		}
		r.Check(r.sdk.Await(r.Context(), ids[0], nil))
		r.Equal(r.Counts("q"), client.Counts{Delivered: 3, Dead: 1})
	})
}

func TestProgressArrivesSoonAndInFewCalls(t *testing.T) {
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		r.work(client.WorkOptions{Lease: time.Minute}, func(ctx context.Context, work *client.Work) error {
			for done := range 1001 {
				work.Progress(map[string]int{"done": done})
				time.Sleep(2 * time.Millisecond)
			}
			work.Progress(strings.Repeat("x", 2000))
			return taking(time.Hour)(ctx, work)
		})
		time.Sleep(3 * time.Second)
		r.Equal([]any{string(r.Delivery(id).Progress), r.called("queue/settle") <= 5}, []any{`{"done":1000}`, true})
		r.Contains(r.complaints(), "progress cannot be reported")
	})
}

func TestACancelEndsTheContextWithinAHeartbeat(t *testing.T) {
	run(t, func(r *rig) {
		id, causes := r.Fill("q", 1)[0], make(chan error, 1)
		r.work(client.WorkOptions{}, untilAborted(causes))
		time.Sleep(time.Second)
		r.Act("cancel", id).OK()
		asked := time.Now()
		r.Equal([]any{<-causes, time.Since(asked) < 4*time.Second}, []any{client.ErrCancelled, true})
		time.Sleep(time.Second)
		r.Equal([]any{r.Delivery(id).State, r.Delivery(id).MaybeSent, r.complaints()}, []any{client.StateCancelled, true, ""})
	})
}

func TestAHandlerThatIgnoresACancelKeepsItsLeaseAndItsSlot(t *testing.T) {
	run(t, func(r *rig) {
		ids := r.Fill("q", 2)
		r.work(client.WorkOptions{Limit: 2}, func(context.Context, *client.Work) error {
			time.Sleep(5 * time.Minute)
			return nil
		})
		time.Sleep(time.Second)
		r.Act("cancel", ids[0]).OK()
		time.Sleep(4 * time.Minute)
		r.Equal(r.Counts("q"), client.Counts{Leased: 1, Pending: 1})
		time.Sleep(7 * time.Minute)
		r.Equal(r.Counts("q"), client.Counts{Delivered: 2})
	})
}

func TestWhatAProxyRefusesCostsNeitherTheLeaseNorTheAck(t *testing.T) {
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		r.through(func(request *http.Request) (*http.Response, error) {
			if request.ContentLength > 800 {
				return reply(http.StatusRequestEntityTooLarge, nil)
			}
			return r.Transport().RoundTrip(request)
		})
		r.work(client.WorkOptions{}, func(ctx context.Context, work *client.Work) error {
			work.Progress(strings.Repeat("x", 900))
			work.SetResult(strings.Repeat("x", 900))
			return taking(time.Minute)(ctx, work)
		})
		r.Contains(r.sdk.Await(r.Context(), id, new(any)).Error(), "was delivered, but its result is lost", "413")
		r.Equal(r.Delivery(id).Attempts, 1)
	})
}

func TestAFailureAndAPanicSayWhereTheyAroseUnlessThatIsRefused(t *testing.T) {
	run(t, func(r *rig) {
		ids := r.Fill("q", 3)
		r.work(client.WorkOptions{Limit: 3}, func(_ context.Context, work *client.Work) error {
			switch work.DeliveryID {
			case ids[1]:
				var none map[int]int
				none[len(ids)] = 1 //nolint:staticcheck // to panic
			case ids[2]:
				r.through(func(request *http.Request) (*http.Response, error) {
					if request.ContentLength > 250 {
						return reply(http.StatusForbidden, nil)
					}
					return r.Transport().RoundTrip(request)
				})
			}
			return client.Fail(client.Permanent, "bounced", nil)
		})
		time.Sleep(time.Second)
		for _, id := range ids[:2] {
			top, _, _ := strings.Cut(r.Delivery(id).Stack, "\n")
			r.Contains(top, t.Name(), "result_test.go:")
		}
		r.Equal([]string{r.Delivery(ids[2]).Class, r.Delivery(ids[2]).Stack}, []string{"bounced", ""})
	})
}
