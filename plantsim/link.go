package plantsim

import (
	"cmp"
	"math/rand/v2"

	"gainkeeper/internal/fault"
)

const defaultLateBy = 3

// LinkConfig gives the chance, from 0 to 1, of each mishap to a message.
type LinkConfig struct {
	Loss    float64 `yaml:"loss"`
	Late    float64 `yaml:"late"`    // held for 1 to LateBy ticks
	LateBy  int     `yaml:"late_by"` // default 3
	Double  float64 `yaml:"double"`  // delivered twice
	Reorder float64 `yaml:"reorder"` // delivered a tick late, behind the next message
}

// Perfect reports whether every message arrives once, at once.
func (c LinkConfig) Perfect() bool {
	return c.Loss == 0 && c.Late == 0 && c.Double == 0 && c.Reorder == 0
}

func (c LinkConfig) validate() error {
	chance := func(key string, p float64) error {
		if p >= 0 && p <= 1 {
			return nil
		}
		return fault.At("plant.link."+key, "is a chance, so must be 0 to 1")
	}
	if c.LateBy < 0 || c.LateBy > maxDelay {
		return fault.At("plant.link.late_by", "must be 1 to %d ticks", maxDelay)
	}
	return cmp.Or(chance("loss", c.Loss), chance("late", c.Late), chance("double", c.Double), chance("reorder", c.Reorder))
}

// Link is one direction of an unreliable network. In each tick, Send any
// number of messages and then call Deliver once.
type Link[T any] struct {
	cfg           LinkConfig
	chance        *rand.Rand
	clone         func(T) T
	tick          int
	held          []heldMessage[T]
	sent, arrived []T
}

type heldMessage[T any] struct {
	message   T
	due       int
	overtaken bool // wait for the messages of the due tick to pass
}

// NewLink returns a link whose mishaps follow from seed; give each direction
// its own. clone copies a message that is held past its tick, and may be nil
// when senders do not reuse a message's storage.
func NewLink[T any](cfg LinkConfig, seed uint64, clone func(T) T) *Link[T] {
	if clone == nil {
		clone = func(message T) T { return message }
	}
	return &Link[T]{cfg: cfg, chance: rand.New(rand.NewPCG(seed, linkStream)), clone: clone}
}

func (l *Link[T]) happens(chance float64) bool { return chance > 0 && l.chance.Float64() < chance }

// Send puts a message on the link.
func (l *Link[T]) Send(message T) {
	if l.happens(l.cfg.Loss) {
		return
	}
	if l.happens(l.cfg.Double) {
		l.route(message)
	}
	l.route(message)
}

func (l *Link[T]) route(message T) {
	switch {
	case l.happens(l.cfg.Late):
		due := l.tick + 1 + l.chance.IntN(cmp.Or(l.cfg.LateBy, defaultLateBy))
		l.held = append(l.held, heldMessage[T]{message: l.clone(message), due: due})
	case l.happens(l.cfg.Reorder):
		l.held = append(l.held, heldMessage[T]{message: l.clone(message), due: l.tick + 1, overtaken: true})
	default:
		l.sent = append(l.sent, message)
	}
}

// Deliver ends the tick and returns what arrives in it, in order of arrival.
// The next Deliver reuses the slice.
func (l *Link[T]) Deliver() []T {
	l.arrived = l.arrived[:0]
	waiting := l.held[:0]
	for _, h := range l.held {
		switch {
		case h.due > l.tick:
			waiting = append(waiting, h)
		case h.overtaken:
			l.sent = append(l.sent, h.message)
		default:
			l.arrived = append(l.arrived, h.message)
		}
	}
	l.arrived = append(l.arrived, l.sent...)
	l.held, l.sent = waiting, l.sent[:0]
	l.tick++
	return l.arrived
}
