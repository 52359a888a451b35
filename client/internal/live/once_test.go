package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/client/reknocktest"
	"github.com/reknock/reknock/internal/testkit/storetest"
)

func TestOnceRunsUntilItHasSucceededAndTellsOfDoubt(t *testing.T) {
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		var doubts, results []any
		r.work(client.WorkOptions{}, func(ctx context.Context, work *client.Work) error {
			result, err := client.Once(ctx, work, "charge", func(_ context.Context, maybeDone bool) (string, error) {
				doubts = append(doubts, maybeDone)
				switch work.Attempt {
				case 1, 3:
					return "", client.Fail(client.Transient, "refused", nil)
				case 2:
					panic("midway")
				}
				return "ch_1", nil
			})
			if results = append(results, result); work.Attempt == 4 {
				return errors.New("a later step failed")
			}
			return err
		})
		time.Sleep(time.Minute)
		r.Equal(r.Delivery(id).EndReason, "duplicate")
		r.Equal([][]any{doubts, results}, [][]any{{false, false, true, true}, {"", "", "ch_1", "ch_1"}})
	})
}

func TestOnceTellsOfDoubtWithinOneAttempt(t *testing.T) {
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		var doubts []bool
		r.work(client.WorkOptions{}, func(ctx context.Context, work *client.Work) error {
			for _, outcome := range []error{context.DeadlineExceeded, nil, nil} {
				_, _ = client.Once(ctx, work, "k", func(_ context.Context, maybeDone bool) (func(), error) {
					doubts = append(doubts, maybeDone)
					return func() {}, outcome
				})
			}
			return nil
		})
		r.Equal([]any{r.Outcomes(id), doubts}, []any{[]string{"delivered"}, []bool{false, true}})
		r.Contains(r.complaints(), "recorded without")
	})
}

func TestDeliveriesThatShareAKeyTakeTurnsAtNoCost(t *testing.T) {
	run(t, func(r *rig) {
		r.Set(`{"name":"q","retry":{"max_attempts":1}}`)
		r.Fill("q", 5)
		var runs atomic.Int64
		r.work(client.WorkOptions{Concurrency: 5}, func(ctx context.Context, work *client.Work) error {
			_, err := client.Once(ctx, work, "shared", func(context.Context, bool) (any, error) {
				time.Sleep(time.Minute)
				return runs.Add(1), nil
			})
			return err
		})
		time.Sleep(2 * time.Minute)
		r.Equal([]any{runs.Load(), r.Counts("q")}, []any{int64(1), client.Counts{Delivered: 5}})
	})
}

func TestAWriteUnderOnceInTxHappensExactlyOnce(t *testing.T) {
	t.Parallel()
	app := storetest.NewApp(t, storetest.PostgreSQL)
	app.Run("CREATE TABLE ledger (attempt int)")
	s := reknocktest.Start(t, reknocktest.WithConfig("queues: [{name: q, retry: {base: 1ms}}]"))
	published, err := s.Publish(t.Context(), event())
	if err != nil {
		t.Fatal(err)
	}
	err = s.Work(t.Context(), "q", func(ctx context.Context, work *client.Work) error {
		tx := app.Tx()
		defer func() { _ = tx.Rollback() }()
		if first, err := work.OnceInTx(ctx, client.SQLTx(tx), work.Key); !first {
			return err
		}
		if _, err := tx.Exec("INSERT INTO ledger VALUES ($1)", work.Attempt); err != nil || work.Attempt == 1 {
			return errors.Join(err, errors.New("before the commit"))
		}
		return errors.Join(tx.Commit(), errors.New("after the commit"))
	}, quietly(client.WorkOptions{Limit: 3}))
	d, getErr := s.Delivery(t.Context(), published.Deliveries[0].ID)
	if got := fmt.Sprint(app.Value("SELECT array_agg(attempt)::text FROM ledger"), d.EndReason, errors.Join(err, getErr)); got != "{2}duplicate<nil>" {
		t.Error(got)
	}
}

func TestASecondEffectUnderTheDeliverysKeyIsAnError(t *testing.T) {
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		r.work(client.WorkOptions{}, func(ctx context.Context, work *client.Work) (err error) {
			for range 2 {
				_, err = client.Once(ctx, work, work.Key, func(context.Context, bool) (any, error) { return nil, nil })
			}
			return err
		})
		r.Contains(r.Delivery(id).Error, "give each effect its own")
	})
}

func TestAnEffectInDoubtIsHeldWhateverTheHandlerMakesOfItsError(t *testing.T) {
	run(t, func(r *rig) {
		r.Set(`{"name":"q","on_unknown":"hold"}`)
		id := r.Fill("q", 1)[0]
		r.work(client.WorkOptions{}, func(ctx context.Context, work *client.Work) error {
			_, _ = client.Once(ctx, work, "refund", func(context.Context, bool) (any, error) { return nil, errors.New("who knows") })
			return client.Postpone(time.Second)
		})
		r.Equal(r.Delivery(id).DeadReason, "outcome_unknown")
	})
}

func TestAnEffectThatReturnsAFailedResponseHasNotBeenApplied(t *testing.T) {
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		r.work(client.WorkOptions{}, func(ctx context.Context, work *client.Work) error {
			_, err := client.Once(ctx, work, "k", func(context.Context, bool) (*http.Response, error) { //nolint:bodyclose // it has none
				return reply([]int{http.StatusServiceUnavailable, http.StatusOK}[work.Attempt-1], nil)
			})
			return err
		})
		time.Sleep(time.Minute)
		r.Equal(r.Outcomes(id), []string{"unavailable", "delivered"})
	})
}

func TestAResultThatCannotBeReadBackIsLeftOutLoudly(t *testing.T) {
	type hidden struct{ id string }
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		r.work(client.WorkOptions{}, func(ctx context.Context, work *client.Work) (err error) {
			for range 2 {
				_, unreadable := client.Once(ctx, work, "a", func(context.Context, bool) (fmt.Stringer, error) { return time.Second, nil })
				_, empty := client.Once(ctx, work, "b", func(context.Context, bool) (hidden, error) { return hidden{"ch_1"}, nil })
				err = errors.Join(err, unreadable, empty)
			}
			return err
		})
		r.Equal([]any{r.Outcomes(id), strings.Count(r.complaints(), "recorded without")}, []any{[]string{"delivered"}, 2})
	})
}

func TestABusyEffectPostponesTheWorkEvenIfItsErrorIsDropped(t *testing.T) {
	run(t, func(r *rig) {
		r.Fill("q", 2)
		r.work(client.WorkOptions{Concurrency: 2, Limit: 2}, func(ctx context.Context, work *client.Work) error {
			_, _ = client.Once(ctx, work, "shared", func(context.Context, bool) (any, error) {
				time.Sleep(time.Second)
				return nil, nil
			})
			return nil
		})
		time.Sleep(time.Minute)
		r.Equal(r.Counts("q"), client.Counts{Delivered: 1, Retrying: 1})
	})
}

func TestAResultThatAProxyRefusesCostsAnEffectNoTime(t *testing.T) {
	run(t, func(r *rig) {
		id := r.Fill("q", 1)[0]
		r.through(func(request *http.Request) (*http.Response, error) {
			if request.ContentLength > 10_000 {
				return reply(http.StatusRequestEntityTooLarge, nil)
			}
			return r.Transport().RoundTrip(request)
		})
		r.work(client.WorkOptions{}, func(ctx context.Context, work *client.Work) error {
			_, err := client.Once(ctx, work, "k", func(context.Context, bool) (string, error) { return strings.Repeat("x", 20_000), nil })
			return err
		})
		r.Equal(r.Outcomes(id), []string{"delivered"})
		r.Lacks(r.complaints(), "that was not recorded")
	})
}
