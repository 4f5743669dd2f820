package bus

import (
	"errors"
	"fmt"
)

// Messages that are well formed but must not be used.
var (
	ErrRetained = errors.New("a retained message has no known age, so it is not a sample")
	ErrStale    = errors.New("a doubled or late message")
)

// State is a native state message. Its slices are valid until the next call to Handle.
type State struct {
	Seq     uint64
	X, D    []float64
	U       []float64 // the input that the plant applied before this state; nil without an echo
	Order   Order     // relative to the state taken before it; never Stale
	Skipped int       // good states that this one replaced before they were taken
}

// StateReader keeps the newest good message of the state topic. Call Handle
// from Options.OnMessage and Take from Options.OnIdle.
type StateReader struct {
	sequence      Sequence
	newest, spare vectors
	state         State
	waiting       bool
}

type vectors struct{ x, d, u []float64 }

// NewStateReader returns a reader for the loop's sizes.
func NewStateReader(c Config) *StateReader {
	allocate := func() vectors {
		return vectors{make([]float64, len(c.States)), make([]float64, len(c.Disturbances)), make([]float64, len(c.Inputs))}
	}
	return &StateReader{newest: allocate(), spare: allocate()}
}

// Handle reads one message. It returns ErrRetained, ErrStale, or an error
// that names the topic and the cause; the message then has no effect.
func (r *StateReader) Handle(m Message) error {
	switch {
	case m.Retained:
		return ErrRetained
	case m.Oversize:
		return onTopic(m.Topic, errOversize)
	}
	seq, echo, err := ParseState(m.Payload, r.spare.x, r.spare.d, r.spare.u)
	if err != nil {
		return onTopic(m.Topic, err)
	}
	order := r.sequence.Accept(seq)
	if order == Stale {
		return ErrStale
	}
	r.newest, r.spare = r.spare, r.newest
	state := State{Seq: seq, X: r.newest.x, D: r.newest.d, Order: order}
	if echo {
		state.U = r.newest.u
	}
	if r.waiting {
		state.Order, state.Skipped = max(Gap, order, r.state.Order), r.state.Skipped+1
	}
	r.state, r.waiting = state, true
	return nil
}

// Take returns the newest state, once.
func (r *StateReader) Take() (State, bool) {
	waiting := r.waiting
	r.waiting = false
	return r.state, waiting
}

func onTopic(topic string, err error) error { return fmt.Errorf("topic %s: %w", topic, err) }
