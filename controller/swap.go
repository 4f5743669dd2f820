package controller

import (
	"errors"
	"fmt"
)

// Why a gain cannot be swapped in just now.
var (
	errPinned      = errors.New("the running gain is pinned")
	errLearningOff = errors.New("learning is off")
	errTrial       = errors.New("the running gain is still on trial")
	errSaturated   = errors.New("an input is held at its limit")
	errDwell       = errors.New("the last change of gain was too recent")
	errHalted      = errors.New("the loop is tripped, has no fresh data, or its inputs are not being applied")
)

func (c *Controller) seeking() bool { return c.m.Learning != LearningOff && !c.m.Pinned }

// onTrial reports whether the watched gain has yet to be proven.
func (c *Controller) onTrial() bool {
	return c.m.Trial.Gain != nil && c.m.Trial.Gain != c.m.Proven
}

// fallback returns the proven gain before the newest one, or nil.
func (c *Controller) fallback() *Gain {
	if c.onTrial() {
		return c.m.Proven
	}
	return c.m.Previous
}

func (c *Controller) busy() error {
	m := &c.m
	switch {
	case m.Pinned:
		return errPinned
	case m.Tripped != "" || m.TripAge > 0 || m.Stale || m.Ignored:
		return errHalted
	case c.onTrial() || m.Trial.Pause > 0:
		return errTrial
	case c.stuck():
		return errSaturated
	case m.Tick < m.DwellUntil:
		return errDwell
	}
	return nil
}

func (c *Controller) install(g *Gain) error {
	m := &c.m
	if err := g.check(c.base); err != nil {
		return err
	}
	learned := g.Source != SourceOperator
	switch {
	case g.Forecast == nil:
		return errors.New("the gain has no forecast, so it cannot be put on trial")
	case learned && m.Learning == LearningOff:
		return errLearningOff
	case g.Replaces != c.law.gain.Version:
		return fmt.Errorf("the gain was compared with version %d, but version %d is running", g.Replaces, c.law.gain.Version)
	}
	if err := c.busy(); err != nil {
		return err
	}
	m.Versions++
	g = c.prepared(g)
	g.Version = m.Versions
	if learned && m.Learning == LearningPropose {
		m.Proposed = g
		c.emit(Event{Kind: EventProposed, Level: Info, Gain: g, Reason: "a gain passed the gate and waits for approval"})
		return nil
	}
	c.swap(g)
	return nil
}

func (c *Controller) approve(version int) error {
	g := c.m.Proposed
	switch {
	case g == nil:
		return errors.New("no gain is waiting for approval")
	case version != 0 && version != g.Version:
		return fmt.Errorf("the proposed gain is version %d, not %d", g.Version, version)
	}
	if err := c.busy(); err != nil {
		return err
	}
	c.swap(g)
	return nil
}

func (c *Controller) withdraw(reason string) {
	if g := c.m.Proposed; g != nil {
		c.m.Proposed = nil
		c.emit(Event{Kind: EventWithdrawn, Level: Info, Gain: g, Reason: reason})
	}
}

func (c *Controller) swap(g *Gain) {
	m := &c.m
	m.Proposed, m.Trial = nil, newTrial(g, m.Mean)
	m.Swaps++
	m.DwellUntil = m.Tick + int64(c.cfg.Dwell)
	c.run(g)
	c.emit(Event{Kind: EventSwap, Level: Info, Gain: g, Reason: "the gain passed the gate and is on trial"})
}

func (c *Controller) prove() {
	m := &c.m
	m.Previous, m.Proven = m.Proven, m.Trial.Gain
	if m.Previous.Source == SourceNone {
		// Leaving the plant without feedback is no remedy for a proven gain's bad moment.
		m.Trial.Gain = nil
	}
	c.emit(Event{Kind: EventProven, Level: Info, Gain: m.Proven, Reason: "the plant behaved as the gate predicted"})
}

// rollBack returns to the fallback gain, if there is one. signal is the state at fault, or −1.
func (c *Controller) rollBack(reason string, signal int) bool {
	m, g := &c.m, c.fallback()
	if g == nil {
		return false
	}
	if g == m.Previous {
		m.Proven, m.Previous = g, nil
	}
	m.Trial.Gain, m.Trial.Pause = nil, 0
	m.Rollbacks++
	m.DwellUntil = m.Tick + int64(max(c.cfg.Dwell, shortestTrial))
	c.withdraw("the gain that it was compared with was rolled back")
	if g != c.law.gain {
		c.run(g)
	}
	e := Event{Kind: EventRollback, Level: Warn, Gain: g, Reason: reason}
	if signal >= 0 {
		e.Signal, e.Value = c.cfg.States[signal].Name, c.record.Y[signal]
	}
	c.emit(e)
	return true
}
