package delivery_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/reknock/reknock/internal/rules/delivery"
)

var (
	t0     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	policy = Policy{
		Retry:       Retry{MaxAttempts: 3, Base: 2 * time.Second, Max: time.Minute},
		GiveUpAfter: 24 * time.Hour,
		Timeout:     time.Hour,
		MaxRedrives: 2,
	}
)

// life is a delivery with a clock, a policy and its latest receipt.
type life struct {
	Delivery
	policy  Policy
	now     time.Time
	receipt Receipt
}

func born(p Policy) *life {
	l := &life{Delivery: Delivery{ID: 1, Queue: "sms", EventID: "e"}, policy: p, now: t0}
	l.Start(t0, t0)
	return l
}

// do performs one step of a timeline, first moving the clock as far as it needs.
func (l *life) do(step string) error {
	drop := func(_ bool, err error) error { return err }
	switch step {
	case "claim":
		if l.DueAt.After(l.now) {
			l.now = l.DueAt
		}
		err := l.Claim(time.Minute, l.policy, l.now, uint64(l.Attempts)+7)
		if err == nil {
			l.receipt = l.Receipt()
		}
		return err
	case "ack":
		return drop(l.Ack(l.receipt, OutcomeDelivered, "", l.now))
	case "obsolete":
		return drop(l.Ack(l.receipt, OutcomeObsolete, "", l.now))
	case "nack":
		return l.nack(Failure{Kind: Transient})
	case "throttled", "unavailable", "permanent":
		return l.nack(Failure{Kind: Kind(step)})
	case "unknown":
		return l.nack(Failure{Kind: Transient, MaybeSent: true})
	case "release":
		return drop(l.Release(l.receipt, 0, false, l.policy, l.now))
	case "extend":
		return l.Extend(l.receipt, time.Minute, l.policy, l.now)
	case "receive":
		err := l.do("claim")
		if err == nil {
			l.LastAttempt().Visibility = true
		}
		return err
	case "hide":
		return l.ChangeVisibility(l.receipt, time.Minute, l.policy, l.now, 0)
	case "show":
		return l.ChangeVisibility(l.receipt, 0, l.policy, l.now, 0)
	case "lose":
		l.now = l.now.Add(time.Minute)
		return l.LoseLease(l.policy, l.now, 0)
	case "deadline":
		l.Deadline = l.now
		l.Expire(l.now)
		return nil
	case "pause":
		return drop(l.Pause())
	case "resume":
		return drop(l.Resume())
	case "cancel":
		return drop(l.Cancel(l.now))
	case "abandon":
		return drop(l.Abandon(l.now))
	case "redrive":
		return l.Redrive(l.policy, l.now)
	case "replay", "force":
		return drop(l.Replay(step == "force", l.policy, l.now))
	case "auto":
		return l.AutoRedrive(l.policy, l.now)
	case "correct", "rekey":
		return l.Correct(step == "rekey", false)
	case "erase":
		l.Erase(l.now)
		return nil
	case "replace":
		l.Supersede("newer", l.now)
		return nil
	case "reschedule":
		return l.Reschedule(l.now.Add(time.Hour), time.Time{}, l.now)
	case "dismiss":
		return drop(l.Dismiss(l.now))
	case "resolve":
		return drop(l.Resolve(l.now))
	}
	panic("no such step: " + step)
}

func (l *life) nack(f Failure) error {
	_, err := l.Nack(l.receipt, f, l.policy, l.now, 0)
	return err
}

func (l *life) must(t *testing.T, timeline string) *life {
	t.Helper()
	for step := range strings.FieldsSeq(timeline) {
		if err := l.do(step); err != nil {
			t.Fatalf("%s, in %q: %v", step, timeline, err)
		}
	}
	return l
}

func (l *life) snapshot() Delivery {
	d := l.Delivery
	d.History = slices.Clone(d.History)
	return d
}

// verdict is the refusal, or else the state that the step led to.
func (l *life) verdict(step string) string {
	err := l.do(step)
	for word, refusal := range map[string]error{
		"-": ErrWrongState, "busy": ErrLeased, "stale": ErrStaleReceipt, "limit": ErrRedriveLimit, "late": ErrPastDeadline,
		"unsafe": ErrMaybeSent, "erased": ErrErased,
	} {
		if errors.Is(err, refusal) {
			return word
		}
	}
	return string(l.State)
}

// The way to each state. The last lease is lost wherever that is a way there,
// so that the ack column shows late acks.
var pathTo = map[string]string{
	"pending":   "",
	"retrying":  "claim lose",
	"leased":    "claim",
	"paused":    "claim lose pause",
	"dead":      "claim lose claim lose claim lose",
	"delivered": "claim ack",
	"obsolete":  "claim obsolete",
	"expired":   "claim lose deadline",
	"cancelled": "claim lose cancel",
	"dismissed": "claim permanent dismiss",
}

func TestStateTable(t *testing.T) {
	checkTable(t, `
		from       claim   ack        nack      release   extend  lose      deadline
		pending    leased  stale      stale     stale     stale   -         expired
		retrying   leased  delivered  stale     stale     stale   -         expired
		leased     -       delivered  retrying  retrying  leased  retrying  leased
		paused     -       stale      stale     stale     stale   -         expired
		dead       -       delivered  stale     stale     stale   -         dead
		delivered  -       delivered  stale     stale     stale   -         delivered
		obsolete   -       obsolete   stale     stale     stale   -         obsolete
		expired    -       delivered  stale     stale     stale   -         expired
		cancelled  -       stale      stale     stale     stale   -         cancelled
		dismissed  -       stale      stale     stale     stale   -         dismissed`)
	checkTable(t, `
		from       pause   resume    cancel     abandon    redrive   replay    force     dismiss    resolve
		pending    paused  pending   cancelled  cancelled  -         pending   pending   -          -
		retrying   paused  retrying  cancelled  cancelled  -         retrying  retrying  -          -
		leased     leased  -         leased     leased     busy      busy      busy      -          -
		paused     paused  retrying  cancelled  cancelled  -         -         -         -          -
		dead       -       -         -          cancelled  retrying  retrying  retrying  dismissed  delivered
		delivered  -       -         -          -          -         -         retrying  -          delivered
		obsolete   -       -         -          -          -         -         retrying  -          -
		expired    -       -         -          -          -         -         retrying  -          -
		cancelled  -       -         cancelled  cancelled  -         -         retrying  -          -
		dismissed  -       -         -          -          -         -         retrying  dismissed  -`)
	checkTable(t, `
		from       correct   rekey    erase
		pending    pending   pending  cancelled
		retrying   retrying  unsafe   cancelled
		leased     -         -        leased
		paused     paused    unsafe   cancelled
		dead       dead      unsafe   cancelled
		delivered  -         -        delivered
		obsolete   -         -        obsolete
		expired    -         -        expired
		cancelled  -         -        cancelled
		dismissed  -         -        dismissed`)
}

func checkTable(t *testing.T, table string) {
	t.Helper()
	rows := strings.Split(strings.TrimSpace(table), "\n")
	steps := strings.Fields(rows[0])[1:]
	for _, row := range rows[1:] {
		cells := strings.Fields(row)
		for i, step := range steps {
			l := born(policy).must(t, pathTo[cells[0]])
			if string(l.State) != cells[0] {
				t.Fatalf("the path to %s leads to %s", cells[0], l.State)
			}
			before := l.snapshot()
			got := l.verdict(step)
			if got != cells[i+1] {
				t.Errorf("%s on %s: got %s, want %s", step, cells[0], got, cells[i+1])
			}
			if step == "nack" || step == "release" {
				before.Fenced = l.Fenced // see TestAWorkerThatHasGivenUpLateCannotAck
			}
			if refused := got != string(l.State); refused && step != "ack" && !reflect.DeepEqual(before, l.Delivery) {
				t.Errorf("%s on %s was refused, yet changed the delivery", step, cells[0])
			}
		}
	}
}

func TestTimelines(t *testing.T) {
	for timeline, want := range map[string]string{
		// A request made during an attempt takes effect unless the attempt is acked.
		"claim pause nack":         "paused",
		"claim pause lose":         "paused",
		"claim pause ack":          "delivered",
		"claim cancel permanent":   "cancelled",
		"claim cancel release":     "cancelled",
		"claim cancel pause nack":  "cancelled",
		"claim cancel ack":         "delivered",
		"claim cancel lose ack":    "stale",
		"claim pause extend":       "leased",
		"claim pause nack resume":  "retrying",
		"claim pause nack nack":    "paused",
		"pause resume":             "pending",
		"claim nack pause nack":    "stale",
		"claim release release":    "retrying",
		"claim release nack":       "stale",
		"claim permanent nack":     "dead",
		"claim deadline ack":       "delivered",
		"claim deadline nack":      "expired",
		"claim deadline permanent": "dead",

		// A death comes before a noted pause.
		"claim pause permanent":                      "dead",
		"claim pause permanent resume":               "-",
		"claim nack claim nack claim pause nack":     "dead",
		"claim pause permanent redrive":              "retrying",
		"claim lose claim lose claim pause lose ack": "delivered",

		// No ack follows the worker's own word that the work is not done.
		"claim nack ack":      "stale",
		"claim permanent ack": "stale",
		"claim throttled ack": "stale",
		"claim release ack":   "stale",

		"claim erase nack":                                                "cancelled",
		"claim erase ack":                                                 "delivered",
		"claim ack erase force":                                           "erased",
		"claim lose pause resume ack":                                     "stale",
		"claim permanent redrive ack":                                     "stale",
		"claim ack force ack":                                             "stale",
		"claim permanent deadline redrive":                                "late",
		"claim permanent deadline force claim":                            "leased",
		"claim permanent redrive claim permanent redrive":                 "retrying",
		"claim permanent redrive claim permanent redrive claim permanent": "dead",
	} {
		steps := strings.Fields(timeline)
		last := len(steps) - 1
		if got := born(policy).must(t, strings.Join(steps[:last], " ")).verdict(steps[last]); got != want {
			t.Errorf("%s: got %s, want %s", timeline, got, want)
		}
	}
}
