package wake_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reknock/reknock/internal/base/wake"
)

func TestAnAlarmRingsOnceAtTheEarliestTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, rings := time.Now(), make(chan time.Duration, 10)
		alarm := wake.NewAlarm(func() { rings <- time.Since(start) })
		for _, in := range []time.Duration{5 * time.Second, 2 * time.Second, 9 * time.Second} {
			alarm.Set(in)
		}
		time.Sleep(time.Minute)
		alarm.Set(time.Second)
		alarm.Stop()
		time.Sleep(time.Minute)
		if first := <-rings; first != 2*time.Second || len(rings) > 0 {
			t.Errorf("it rang at %s, and %d times more", first, len(rings))
		}
	})
}

func TestALoopRestsAfterAFailureHoweverOftenItIsRung(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		start, bell := time.Now(), wake.NewBell()
		var steps []time.Duration
		wake.Loop(ctx, bell, slog.New(slog.DiscardHandler), func(context.Context) error {
			if steps = append(steps, time.Since(start)); len(steps) > 1 {
				return nil
			}
			bell.Ring()
			return errors.New("the store is away")
		})
		if want := []time.Duration{0, wake.RetryInterval, wake.RetryInterval}; !slices.Equal(steps, want) {
			t.Errorf("it stepped at %v", steps)
		}
	})
}
