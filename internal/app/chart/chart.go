// Package chart is the use case of counts over time: it keeps what happened in each queue minute by minute.
package chart

import (
	"cmp"
	"context"
	"time"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/store"
)

const defaultSpan = client.Duration(time.Hour)

// Get returns a point for each step. Those of a deleted queue are found too.
func (r *Recorder) Get(ctx context.Context, who auth.Caller, q client.ChartQuery) (client.Chart, error) {
	queues, reachErr := who.Narrow(q.Queue)
	step, steps, err := stepsOf(q)
	if err := cmp.Or(reachErr, err); err != nil {
		return client.Chart{}, err
	}
	if queues == nil {
		queues = []string{allQueues}
	}
	return store.Read(ctx, r.store, func(v *store.View) (client.Chart, error) {
		last := store.MinuteOf(cmp.Or(q.Until.Std(), v.Now)) / step
		first := last - steps + 1
		rows, err := v.Minutes(queues, first*step, (last+1)*step, step)
		chart := client.Chart{Step: client.Duration(time.Duration(step) * time.Minute), Items: make([]client.Point, steps)}
		for i := range steps {
			chart.Items[i] = show(store.Minute{Minute: (first + i) * step})
		}
		for _, m := range rows {
			chart.Items[m.Minute/step-first] = show(m)
		}
		return chart, err
	})
}

// stepsOf returns the minutes in a step, and the steps in the span.
func stepsOf(q client.ChartQuery) (step, steps int64, err error) {
	span := cmp.Or(q.Span, defaultSpan)
	if err := cmp.Or(
		refuse.UnlessWithin("span", span, time.Minute, limit.ChartSpan),
		refuse.UnlessWithin("step", q.Step, 0, limit.ChartSpan),
	); err != nil {
		return 0, 0, err
	}
	minutes := divideUp(int64(span), int64(time.Minute))
	finest := divideUp(minutes, limit.ChartPoints)
	step = cmp.Or(int64(q.Step.Std()/time.Minute), finest)
	if q.Step.Std()%time.Minute != 0 || step < finest {
		return 0, 0, refuse.Invalid("step", "must be whole minutes, and for this span %dm or more", finest)
	}
	return step, divideUp(minutes, step), nil
}

func divideUp(n, by int64) int64 { return (n + by - 1) / by }

func show(m store.Minute) client.Point {
	return client.Point{
		At: client.Time(time.Unix(m.Minute*60, 0)), Published: m.Published, Attempts: m.Attempts, Failed: m.Failed, Throttled: m.Throttled,
		Delivered: m.Delivered, Recovered: m.Recovered, Obsolete: m.Obsolete, Expired: m.Expired, Dead: m.Dead,
		LongestWait: client.Duration(time.Duration(m.LongestWaitMS) * time.Millisecond),
	}
}
