package controller

// largestReading is above any physical value in any unit, and far enough below
// overflow that sums of squares and of fourth powers stay finite.
const largestReading = 1e15

// Sample is what the plant reported at one tick.
type Sample struct {
	// Valid is false when the sample is overdue or a signal is stale. The other
	// fields are then ignored, and the answer is the safe output.
	Valid bool
	// Seq rises by one from each tick to the next. Any other step is a gap.
	Seq int64
	Y   []float64 // the states
	D   []float64 // the measured disturbances
	// Applied is the input that was in force since the tick before, if the
	// plant or the bus knows it, and otherwise empty.
	Applied []float64
}

// Record is the whole of one tick.
type Record struct {
	Sample       // as given, so that stepping with it again gives the same Record
	Tick   int64 // counts calls of Step, across restarts

	U    []float64 // the answer
	Send bool      // false in observe mode

	Usable   bool      // the sample was valid and every value was in range
	Linked   bool      // it follows the Record before with no gap, under a known input
	Previous []float64 // that input

	Mode      Mode      // in effect: Safe when tripped or when the sample is not usable
	Setpoints []float64 // after the ramp; zero for states that have none
	Cost      float64   // (y−r)ᵀQ(y−r) + ũᵀRũ; with set-points, ũ is the deviation from u's recent mean
	Probing   float64   // share of the largest probing level in use; 0 while paused
	Saturated uint16    // bit j: input j is at its min or max
	Ignored   bool      // the plant has lately not applied what it was sent

	Gain      *Gain // the running gain
	Rollbacks int   // how many there have been
	Seeking   bool  // learning is not off, and the gain is not pinned
	Ready     bool  // a gain given to Install now would be taken
	Waiting   bool  // a proposed gain waits for approval
}

// CopyFrom makes r an independent copy of o, reusing r's storage.
func (r *Record) CopyFrom(o *Record) {
	y, d, applied, u, previous, setpoints := r.Y, r.D, r.Applied, r.U, r.Previous, r.Setpoints
	*r = *o
	r.Y, r.D, r.Applied = append(y[:0], o.Y...), append(d[:0], o.D...), append(applied[:0], o.Applied...)
	r.U, r.Previous, r.Setpoints = append(u[:0], o.U...), append(previous[:0], o.Previous...), append(setpoints[:0], o.Setpoints...)
}

// Level is how much an event matters.
type Level string

// The levels.
const (
	Debug Level = "debug"
	Info  Level = "info"
	Warn  Level = "warn"
	Alarm Level = "error"
)

// EventKind is the value of a log line's `event` key.
type EventKind string

// The controller's events.
const (
	EventSwap           EventKind = "swap"            // Gain runs now, on trial
	EventProposed       EventKind = "proposed"        // Gain waits for approval
	EventWithdrawn      EventKind = "withdrawn"       // the proposed Gain no longer stands
	EventProven         EventKind = "proven"          // Gain passed its trial
	EventTrialPaused    EventKind = "trial_paused"    // Signal left its forecast; Gain, the fallback, runs until the cause is known
	EventTrialResumed   EventKind = "trial_resumed"   // the cause was a load; Gain runs again
	EventRollback       EventKind = "rollback"        // Gain, an earlier one, runs again
	EventTrip           EventKind = "trip"            // Signal, at Value, latched the safe output
	EventStale          EventKind = "stale"           // no usable sample: the safe output is sent
	EventResumed        EventKind = "resumed"         // samples are usable again
	EventProbingPaused  EventKind = "probing_paused"  // Signal, at Value, left its band
	EventInputIgnored   EventKind = "input_ignored"   // the input Signal is not applied as sent
	EventInputFollowed  EventKind = "input_followed"  // it is again
	EventInputSaturated EventKind = "input_saturated" // the input Signal has long been at its limit Value
)

// ChangesGain reports whether the event's Gain is the running one from now on.
func (k EventKind) ChangesGain() bool {
	return k == EventSwap || k == EventRollback || k == EventTrialPaused || k == EventTrialResumed
}

// Event is something that an operator would want to know.
type Event struct {
	Kind   EventKind
	Level  Level
	Tick   int64
	Reason string  // one plain sentence
	Signal string  // if it is about one
	Value  float64 // that signal's value
	Gain   *Gain   // if it is about one
}

// Status is the controller's state as an operator sees it.
type Status struct {
	Tick      int64
	Mode      Mode // as chosen, even when tripped or stale
	Learning  Learning
	Pinned    bool
	Tripped   string // the signal that latched the safe output, or ""
	Stale     bool
	Ignored   bool
	Setpoints []float64 // the targets, before the ramp
	Manual    []float64
	Probing   float64

	Running, Proven *Gain
	Proposed        *Gain // or nil
	TrialLeft       int   // ticks until Running can be proven; 0 when it is
	TrialPaused     bool

	Swaps, Rollbacks int
	Rejected         int64 // samples that arrived with a value out of range
	Gaps             int64
}
