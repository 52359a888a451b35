package delivery

// Effect is the record of something that must not happen twice, under a key that workers choose.
// The zero Effect is free to be begun.
type Effect struct {
	// Holder is the lease that has begun it and not finished, or the one that applied it.
	Holder Receipt
	// Inherited says that Holder took over from one that had vanished.
	Inherited bool
	Applied   bool
	Result    []byte
}

// EffectState is what a lease is told when it asks to begin an effect.
type EffectState string

// The states. With the first two, the lease now holds the effect.
const (
	EffectFresh   EffectState = "fresh"
	EffectUnknown EffectState = "unknown"
	EffectBusy    EffectState = "busy"
	EffectApplied EffectState = "applied"
)

// Begin gives the effect to r, unless it is applied or its holder's lease still runs.
// The holder itself may ask again, and gets the same answer. If the delivery of r was restored,
// an attempt of which there is no record may have applied the effect.
func (e *Effect) Begin(r Receipt, holderRuns, restored bool) EffectState {
	switch {
	case e.Applied:
		return EffectApplied
	case e.Holder == r:
	case holderRuns:
		return EffectBusy
	default:
		e.Holder, e.Inherited = r, restored || e.Holder != Receipt{}
	}
	if e.Inherited {
		return EffectUnknown
	}
	return EffectFresh
}

// Finish takes the report of a lease that began the effect. That it happened is true whoever
// says so, and the first result stands. That it did not is true only of the holder.
func (e *Effect) Finish(r Receipt, applied bool, result []byte) {
	switch {
	case e.Applied:
	case applied:
		*e = Effect{Holder: r, Applied: true, Result: result}
	case e.Holder == r:
		*e = Effect{}
	}
}
