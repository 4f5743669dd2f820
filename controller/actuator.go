package controller

import (
	"math"
	"slices"
)

const (
	// So many ticks at a limit, without a break, hold up swaps; and raise an event.
	stuckTicks, saturatedTicks = 20, 100
	// The score of echoes that differ from the command: what remains of it
	// after a tick, and where the alarm is raised and cleared.
	mismatchDecay = 0.95
	ignoredAbove  = 3.5
	followedBelow = 1.5
	// So many differing echoes in a row raise it too: loss is never that regular.
	unheededTicks = 12
)

// limits is what an input can do in one tick.
type limits struct {
	low, high, safe float64
	step            float64 // the slew limit per tick
	scale           float64 // 10^decimals, or 0 for no rounding
	slack           float64 // how far an echo may be from the command
}

func newLimits(in Input, tick float64) limits {
	l := limits{safe: in.SafeValue(), step: math.Inf(1)}
	l.low, l.high = in.Limits()
	if in.Slew > 0 {
		l.step = in.Slew * tick
	}
	if in.bounded() {
		l.slack = 0.01 * (l.high - l.low)
	}
	if in.Decimals != nil {
		l.scale = math.Pow10(*in.Decimals)
		l.step = math.Floor(l.step*l.scale+1e-9) / l.scale
	}
	return l
}

// limit turns a demand into the command: slew, range, rounding.
func (c *Controller) limit(demand []float64) {
	m, rec := &c.m, &c.record
	for j, want := range demand {
		l := &c.limits[j]
		if !Readable(want) {
			want = l.safe
		}
		u := clamp(clamp(want, m.Last[j]-l.step, m.Last[j]+l.step), l.low, l.high)
		m.Excess[j] = want - u
		if l.scale > 0 {
			u = math.Round(u*l.scale) / l.scale
		}
		rec.U[j] = u
		if want > l.low && want < l.high {
			m.AtLimit[j] = 0
			continue
		}
		rec.Saturated |= 1 << j
		if m.AtLimit[j]++; m.AtLimit[j] == saturatedTicks && rec.Mode == Auto && c.law.gain.Source != SourceNone {
			c.emit(Event{Kind: EventInputSaturated, Level: Warn, Signal: c.cfg.Inputs[j].Name, Value: u,
				Reason: "the input has been at its limit for 100 ticks: the set-point may be out of reach"})
		}
	}
}

// stuck reports whether the feedback has long held an input at its limit.
func (c *Controller) stuck() bool {
	return c.m.LastMode == Auto && c.law.gain.Source != SourceNone && slices.Max(c.m.AtLimit) >= stuckTicks
}

func clamp(v, low, high float64) float64 {
	if v < low {
		return low
	}
	if v > high {
		return high
	}
	return v
}

// safeOutput is exempt from the slew limit: it must take effect at once.
func (c *Controller) safeOutput() {
	for j := range c.limits {
		c.record.U[j] = c.limits[j].safe
	}
}

// checkEcho compares what the plant applied with what it was sent. A repeat of
// the last echo counts for less, because that is also what a lost command looks like.
func (c *Controller) checkEcho(applied []float64) {
	m := &c.m
	m.Mismatch *= mismatchDecay
	worst, score := -1, 0.0
	for j, u := range applied {
		sent := m.Last[j]
		if math.Abs(u-sent) > c.limits[j].slack+0.01*(math.Abs(sent)+c.prober.sigma[j]) {
			weight := 1.0
			if u == m.Echo[j] {
				weight = 0.1
			}
			if weight > score {
				worst, score = j, weight
			}
		}
	}
	m.Mismatch += score
	if m.Unheeded++; worst < 0 {
		m.Unheeded = 0
	}
	if m.Unheeded >= unheededTicks {
		m.Mismatch = max(m.Mismatch, 2*ignoredAbove)
	}
	switch {
	case !m.Ignored && m.Mismatch > ignoredAbove:
		m.Ignored = true
		c.emit(Event{Kind: EventInputIgnored, Level: Alarm, Signal: c.cfg.Inputs[worst].Name, Value: applied[worst],
			Reason: "the plant does not apply the input as sent, so learning is suspended: check the link, and that min, max and slew match the actuator"})
	case m.Ignored && m.Mismatch < followedBelow:
		m.Ignored = false
		c.emit(Event{Kind: EventInputFollowed, Level: Info, Reason: "the plant applies its inputs again"})
	case m.Mismatch < 1/largestReading:
		m.Mismatch = 0
	}
}
