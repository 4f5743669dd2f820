package controller

import (
	"errors"
	"fmt"
	"slices"
)

// Op is a kind of command.
type Op string

// The operator's commands.
const (
	SetMode     Op = "mode"     // Text
	SetLearning Op = "learning" // Text
	SetSetpoint Op = "setpoint" // Signal, Value
	SetInput    Op = "input"    // Signal, Value; in manual mode only
	Pin         Op = "pin"      // keep the running gain, and stop probing
	Unpin       Op = "unpin"
	Rollback    Op = "rollback" // return to the gain before
	Approve     Op = "approve"  // Value: the proposed gain's version, or 0 for whichever it is
	Clear       Op = "clear"    // release a latched trip
)

// The commands of the learner and the daemon.
const (
	Install  Op = "install"  // Gain, which has passed the gate
	Withdraw Op = "withdraw" // forget the proposed gain
	Probe    Op = "probe"    // Value: share of the largest probing level
	Restart  Op = "restart"  // after Restore, when the process has been away: ends a trial
)

// Command changes the controller between two ticks. It marshals to JSON and
// back exactly, for the journal.
type Command struct {
	Op     Op      `json:"op"`
	Signal string  `json:"signal,omitempty"`
	Text   string  `json:"text,omitempty"`
	Value  float64 `json:"value,omitempty"`
	Gain   *Gain   `json:"gain,omitempty"`
}

// Apply carries out a command. On an error, which says why in an operator's
// terms, nothing has changed.
func (c *Controller) Apply(cmd Command) error {
	switch cmd.Op {
	case SetMode:
		return c.setMode(Mode(cmd.Text))
	case SetLearning:
		return c.setLearning(Learning(cmd.Text))
	case SetSetpoint:
		return c.setSetpoint(cmd.Signal, cmd.Value)
	case SetInput:
		return c.setInput(cmd.Signal, cmd.Value)
	case Pin, Unpin:
		c.m.Pinned = cmd.Op == Pin
	case Rollback:
		if !c.rollBack("the operator asked for it", -1) {
			return errors.New("there is no earlier gain to return to")
		}
	case Approve:
		return c.approve(int(cmd.Value))
	case Clear:
		return c.clearTrip()
	case Install:
		return c.install(cmd.Gain)
	case Withdraw:
		c.withdraw("the data behind it is out of date")
	case Probe:
		if !(cmd.Value >= 0 && cmd.Value <= 1) {
			return fmt.Errorf("a probing level of %v is not between 0 and 1", cmd.Value)
		}
		c.m.Probe.Level, c.m.Probe.Lease = cmd.Value, ProbeLease
	case Restart:
		c.restart()
	default:
		return fmt.Errorf("%.40q is not a command", string(cmd.Op))
	}
	return nil
}

func (c *Controller) setMode(mode Mode) error {
	if err := mode.validate(); err != nil {
		return err
	}
	if mode == Manual && c.m.Mode != Manual {
		copy(c.m.Manual, c.m.Last)
	}
	c.m.Mode = mode
	return nil
}

func (c *Controller) setLearning(learning Learning) error {
	if err := learning.validate(); err != nil {
		return err
	}
	if c.cfg.NoLearner && learning != LearningOff {
		return errors.New("the config's learner.method is off, so there is nothing to learn with")
	}
	if c.m.Learning = learning; learning != LearningPropose {
		c.withdraw("learning no longer waits for approval")
	}
	return nil
}

func (c *Controller) setSetpoint(signal string, value float64) error {
	i := slices.IndexFunc(c.cfg.States, func(s State) bool { return s.Name == signal })
	if i < 0 || c.cfg.States[i].Setpoint == nil {
		return fmt.Errorf("%.40q is not a signal with a setpoint in the config", signal)
	}
	if err := c.cfg.States[i].allows(value); err != nil {
		return err
	}
	if c.stuck() {
		// The old set-point was out of reach, so the step starts from where the plant is.
		c.m.Setpoints[i] = c.m.Mean[i]
		c.run(c.law.gain)
		clear(c.m.AtLimit)
	}
	c.m.Targets[i] = value
	return nil
}

func (c *Controller) setInput(signal string, value float64) error {
	j := slices.IndexFunc(c.cfg.Inputs, func(in Input) bool { return in.Name == signal })
	switch {
	case j < 0:
		return fmt.Errorf("%.40q is not an input", signal)
	case c.m.Mode != Manual:
		return fmt.Errorf("inputs can be set in manual mode only, and the mode is %s", c.m.Mode)
	case !readable(value, []float64{c.limits[j].low, c.limits[j].high}):
		return fmt.Errorf("%v is outside the input's range, %v to %v", value, c.limits[j].low, c.limits[j].high)
	}
	c.m.Manual[j] = value
	return nil
}
