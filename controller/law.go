package controller

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"gainkeeper/internal/arx"
	"gainkeeper/internal/lti"
)

// handoverDecay is the share of a handover's offset that remains after a tick.
const handoverDecay = 0.9

// law is a gain made ready to run.
type law struct {
	gain   *Gain
	layout arx.Layout
}

func newLaw(base arx.Layout, g *Gain) law { return law{g, base.With(g.Lags)} }

// integralGain returns input j's gains on the integrators.
func (l *law) integralGain(j int) []float64 { return l.gain.K[j][l.layout.IntegralState():] }

// evaluate writes −Kz + Ff to c.demand.
func (c *Controller) evaluate() {
	l, m := &c.law, &c.m
	z := l.layout.State(c.vector[:0], &m.History, m.Integrators)
	for j, row := range l.gain.K {
		c.demand[j] = -dot(row, z)
	}
	f := l.layout.Forcing(c.vector[:0], &m.History, m.Setpoints)
	for j, row := range l.gain.Feedforward {
		c.demand[j] += dot(row, f)
	}
}

// automatic is one tick under the gain.
func (c *Controller) automatic() {
	m := &c.m
	if m.LastMode != Auto {
		m.Trial.settle(m.Mean)
		clear(m.Offset)
	}
	c.supervise()
	c.evaluate()
	if m.LastMode == Manual || m.LastMode == Observe && len(c.record.Applied) > 0 {
		c.takeOver()
	}
	for j := range c.demand {
		c.demand[j] += m.Offset[j]
		if m.Offset[j] *= handoverDecay; math.Abs(m.Offset[j]) < 1/largestReading {
			m.Offset[j] = 0
		}
	}
	c.probe()
	c.limit(c.demand)
	c.integrate()
}

// takeOver makes the first automatic input equal the input before it. The
// integrators take up what they can; the rest is an offset that dies away.
func (c *Controller) takeOver() {
	for j, u := range c.record.Previous {
		c.m.Offset[j] = u - c.demand[j]
	}
	c.absorb(c.m.Offset)
	c.evaluate()
}

// run makes g the running gain. The integrators are set so that, on the recent
// means of the signals, it asks for the input that the plant has been getting.
func (c *Controller) run(g *Gain) {
	m := &c.m
	c.law = newLaw(c.base, g)
	clear(m.Integrators)
	if len(m.Integrators) == 0 || !m.Started {
		return
	}
	l := &c.law.layout
	y, u, d := m.Mean[:l.Outputs], m.Mean[l.Outputs:][:l.Inputs], m.Mean[l.Outputs+l.Inputs:]
	for j, K := range g.K {
		F := g.Feedforward[j]
		steady := F[0] + dot(F[1:l.DisturbanceForcing(0)], m.Setpoints) + repeatedDot(F[l.DisturbanceForcing(0):], d) -
			repeatedDot(K[:l.InputState(1)], y) - repeatedDot(K[l.InputState(1):l.IntegralState()], u)
		c.demand[j] = u[j] - steady
	}
	c.absorb(c.demand)
}

// repeatedDot is dot with x at every lag.
func repeatedDot(weights, x []float64) (sum float64) {
	for ; len(weights) > 0; weights = weights[len(x):] {
		sum += dot(x, weights)
	}
	return sum
}

// absorb moves the integrators so that the law's output changes by as much of
// change as it can, and leaves in change what remains.
func (c *Controller) absorb(change []float64) {
	for i, row := range c.law.gain.inverse {
		shift := -dot(row, change)
		c.m.Integrators[i] += shift
		c.deviation[i] = shift
	}
	if c.law.gain.inverse != nil {
		for j := range change {
			change[j] += dot(c.law.integralGain(j), c.deviation)
		}
	}
}

// prepared returns a copy of g with what the tick needs worked out in advance:
// the pseudo-inverse of its integral gains, weighted by R so that it does not
// depend on the inputs' units.
func (c *Controller) prepared(g *Gain) *Gain {
	ready := *g
	l, n := c.base.With(g.Lags), len(c.base.Integral)
	if n == 0 {
		return &ready
	}
	Ki := lti.FromRows(g.K).Slice(0, l.Inputs, l.IntegralState(), l.States())
	var weighted, normal, inverse mat.Dense
	weighted.Mul(Ki.T(), lti.FromRows(c.r))
	normal.Mul(&weighted, Ki)
	for i := range n {
		// An integrator that the gain does not use gets a zero row.
		normal.Set(i, i, normal.At(i, i)*(1+1e-12)+1e-150)
	}
	// A poor condition number only reflects the signals' units.
	if _ = inverse.Solve(&normal, &weighted); !inverse.IsEmpty() && lti.Finite(&inverse) {
		ready.inverse = lti.Rows(&inverse)
	}
	return &ready
}

// integrate adds this tick's errors, except those that would push an input
// further into a limit: that is the anti-windup.
func (c *Controller) integrate() {
	m := &c.m
	for at, i := range c.base.Integral {
		err := c.record.Y[i] - m.Setpoints[i]
		winding := false
		for j, excess := range m.Excess {
			winding = winding || -c.law.integralGain(j)[at]*err*excess > 0
		}
		if !winding {
			m.Integrators[at] += err
		}
	}
}
