package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gainkeeper/bus"
)

// Survey gathers what arrives for one loop. It is safe for concurrent use.
type Survey struct {
	config bus.Config
	began  time.Time

	mu      sync.Mutex
	now     time.Time
	signals []*signal
	sensors *bus.Sensors     // in a mapped loop
	states  *bus.StateReader // in a native one
	lastSeq uint64
	missed  uint64
	stale   int
	lost    error // why the connection last broke
}

// signal is the record of one value's arrivals.
type signal struct {
	bus.Signal
	readBack bool // speaks only when commanded, so silence is no fault

	good, bad, retained int
	bunched             int // arrivals hard on the heels of the one before
	first, last         time.Time
	longestGap          time.Duration
	low, high           float64
	problem             error // the latest bad value's
}

// New starts a survey at now.
func New(c bus.Config, now time.Time) *Survey {
	s := &Survey{config: c, began: now}
	mapped := c.Mapped()
	for _, one := range slices.Concat(c.States, c.Disturbances) {
		if !mapped {
			one.Topic = c.Topics().State
		}
		s.signals = append(s.signals, &signal{Signal: one})
	}
	if !mapped {
		s.states = bus.NewStateReader(c)
		return s
	}
	for _, in := range c.Inputs {
		if in.ReadBack != nil {
			one := bus.Signal{Source: *in.ReadBack, Name: in.Name}
			c.Disturbances = append(slices.Clip(c.Disturbances), one)
			s.signals = append(s.signals, &signal{Signal: one, readBack: true})
		}
	}
	s.sensors = bus.NewSensors(c)
	s.sensors.Observe(s.record)
	return s
}

// Listen surveys the loop's broker for the given time, or until ctx ends.
func Listen(ctx context.Context, c bus.Config, duration time.Duration) (Report, error) {
	s, topics := New(c, time.Now()), []string{c.Topics().State}
	if s.sensors != nil {
		topics = s.sensors.Topics()
	}
	conn, err := bus.New(c.Broker, bus.Options{
		Subscribe: topics,
		OnMessage: func(m bus.Message) { s.Handle(m, time.Now()) },
		OnUp:      func() { s.connection(nil) },
		OnDown:    s.connection,
	})
	if err != nil {
		return Report{}, err
	}
	conn.Start()
	defer conn.Close(time.Second)
	connecting, cancel := context.WithTimeout(ctx, 6*time.Second)
	defer cancel()
	if err := conn.Wait(connecting); err != nil {
		return Report{}, err
	}
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return s.Report(time.Now()), nil
}

// connection notes a loss, or with nil that listening has begun.
func (s *Survey) connection(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil && s.now.IsZero():
		s.began, s.lost = time.Now(), nil
	case err != nil:
		s.lost = err
	}
}

// Handle takes a message that arrived at now.
func (s *Survey) Handle(m bus.Message, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.now = now; s.sensors != nil {
		_ = s.sensors.Handle(m, now) // its faults come through record, or show as missing
		return
	}
	err := s.states.Handle(m)
	if errors.Is(err, bus.ErrStale) {
		s.stale++
		return
	}
	state, ok := s.states.Take()
	if ok {
		if state.Order == bus.Gap && s.lastSeq > 0 {
			s.missed += state.Seq - s.lastSeq - 1
		}
		s.lastSeq = state.Seq
	}
	values := slices.Concat(state.X, state.D)
	for i, one := range s.signals {
		r := bus.Reading{Name: one.Name, Err: err}
		if ok {
			r.Value, r.Err = values[i], bus.CheckValid(values[i], one.Valid)
		}
		s.record(r)
	}
}

func (s *Survey) record(r bus.Reading) {
	one := s.signals[slices.IndexFunc(s.signals, func(one *signal) bool { return one.Name == r.Name })]
	switch {
	case errors.Is(r.Err, bus.ErrAbsent):
	case errors.Is(r.Err, bus.ErrRetained):
		one.retained++
	case r.Err != nil:
		one.bad, one.problem = one.bad+1, r.Err
	case one.good == 0:
		one.good, one.first, one.last, one.low, one.high = 1, s.now, s.now, r.Value, r.Value
	default:
		gap := s.now.Sub(one.last)
		if gap < s.config.Tick/10 {
			one.bunched++
		}
		one.good, one.last, one.longestGap = one.good+1, s.now, max(one.longestGap, gap)
		one.low, one.high = min(one.low, r.Value), max(one.high, r.Value)
	}
}

// period is the mean time between good values, or 0 if there are too few.
func (one *signal) period() time.Duration {
	return one.last.Sub(one.first) / time.Duration(max(1, one.good-1))
}

func (one *signal) say(format string, args ...any) string {
	return one.Name + ": " + fmt.Sprintf(format, args...)
}
