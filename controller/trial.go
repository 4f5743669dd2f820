package controller

import "math"

const (
	// A model is never exact about a large move, so the surprise that is allowed
	// grows by shares of the predicted motion: in its own direction, and in the liveliest.
	// Motion of ordinary size, in standard deviations, earns none.
	ownMotion, otherMotion, ordinaryMotion = 0.5, 0.1, 2
	// The evidence, as a log-likelihood ratio, that the residuals are twice their predicted size.
	// A gain that is badly wrong shows it at once, so less is asked in its first ticks.
	excessLimit, earlyExcessLimit, earlyTicks = 11, 4, 3
	// A gain is proven only while its mean squared surprise is below this.
	provenEnergy = 2.5
	// A proven gain stays under watch until it is this many trials old, which
	// catches a divergence too slow to show in one.
	watchTrials = 12
	// A pause lasts one trial, and at least shortestPause. Its first third lets the plant settle.
	shortestPause = 60
	// A shift of the residual's mean by this many standard errors is a load.
	loadLimit = 3
	// After this many loads, one more disagreement ends the trial.
	mostPauses = 3
)

// trial is the part of the memory that compares the plant with a gain's forecast.
//
// The one-step residuals drive a copy of the predicted closed loop. Its output,
// the surprise, is the part of each state that set-points, probing and limits do
// not explain. On a disagreement the fallback gain takes over at once. Only then
// is there time to see whether the cause was a load, which shifts the residual's
// mean under any gain, or the gain itself.
type trial struct {
	Gain     *Gain     `json:"gain,omitempty"` // nil when nothing is watched
	Age      int       `json:"age"`
	Surprise []float64 `json:"surprise"` // over the gain's whole state
	Energy   float64   `json:"energy"`
	Excess   float64   `json:"excess"` // see excessLimit
	Centre   []float64 `json:"centre"` // slow mean of the predicted motion
	Motion   []float64 `json:"motion"` // its recent peak about Centre, whitened
	Load     []float64 `json:"load"`   // the part of the residual that is known to be a load

	Pause   int       `json:"pause"` // ticks left
	Pauses  int       `json:"pauses"`
	Suspect int       `json:"suspect"` // the state that disagreed
	Count   float64   `json:"count"`   // residuals summed during the pause
	Sum     []float64 `json:"sum"`
	Squares []float64 `json:"squares"`
}

func newTrial(g *Gain, mean []float64) trial {
	n := len(g.Forecast.Theta)
	t := trial{
		Gain: g, Surprise: make([]float64, len(g.Forecast.Closed)),
		Centre: make([]float64, n), Motion: make([]float64, n), Load: make([]float64, n),
		Sum: make([]float64, n), Squares: make([]float64, n),
	}
	t.settle(mean)
	return t
}

// settle starts the comparison again from the present.
func (t *trial) settle(mean []float64) {
	clear(t.Surprise)
	clear(t.Motion)
	t.Excess = 0
	copy(t.Centre, mean)
}

func (t *trial) pauseLength() int { return max(shortestPause, t.Gain.Forecast.Ticks) }

// supervise runs the trial for one tick, before the input is worked out.
func (c *Controller) supervise() {
	t := &c.m.Trial
	if t.Gain == nil {
		return
	}
	residual, measured := c.residual()
	if t.Pause > 0 {
		c.investigate(residual, measured)
		return
	}
	if !c.agrees(residual, measured) {
		c.pause(t.mostSurprised())
		return
	}
	if !measured {
		return
	}
	t.Age++
	ticks := t.Gain.Forecast.Ticks
	switch {
	case !c.onTrial():
		if t.Age >= watchTrials*ticks {
			t.Gain = nil
		}
	case t.Age >= ticks && t.Energy < provenEnergy:
		c.prove()
	case t.Age >= watchTrials*ticks:
		c.rollBack("the plant stayed noisier than the gate predicted", -1)
	}
}

// residual returns the forecast's one-step error, less the known load. It is
// zero, and not measured, when the history that it needs has a gap.
func (c *Controller) residual() (residual []float64, measured bool) {
	t := &c.m.Trial
	residual = c.deviation[:c.base.Outputs]
	if c.m.Unbroken <= t.Gain.Lags.Depth() {
		clear(residual)
		return residual, false
	}
	l := c.base.With(t.Gain.Lags)
	phi := l.Regressor(c.vector[:0], &c.m.History, 0)
	for i, row := range t.Gain.Forecast.Theta {
		residual[i] = c.record.Y[i] - dot(row, phi) - t.Load[i]
	}
	return residual, true
}

// agrees takes one more residual, and reports whether the plant is within its forecast.
// Lengths are taken after whitening: a state that is ordinary by itself may be
// far from ordinary beside the others, and the next tick would show it.
func (c *Controller) agrees(residual []float64, measured bool) bool {
	t := &c.m.Trial
	f := t.Gain.Forecast
	before := append(c.vector[:0], t.Surprise...)
	for i, row := range f.Closed {
		t.Surprise[i] = dot(row, before)
	}
	fade, move := (1+f.Decay)/2, c.vector[:len(residual)]
	for i, e := range residual {
		t.Surprise[i] += e
		move[i] = c.record.Y[i] - t.Surprise[i] - t.Centre[i]
		t.Centre[i] += float64((1 - fade) / 4 * move[i])
	}
	var liveliest, length, noise float64
	for i, row := range f.Deviation.Whitener {
		t.Motion[i] = max(fade*t.Motion[i], math.Abs(dot(row, move))-ordinaryMotion)
		liveliest = max(liveliest, t.Motion[i])
	}
	for i, row := range f.Deviation.Whitener {
		slack := 1 + (float64(ownMotion*t.Motion[i])+float64(otherMotion*liveliest))/f.Limit
		surprise, e := dot(row, t.Surprise)/slack, dot(f.Noise.Whitener[i], residual)/(1+float64(otherMotion*liveliest))
		length += float64(surprise * surprise)
		noise += float64(e * e)
	}
	n := float64(len(residual))
	if measured {
		t.Excess = max(0, t.Excess+float64(0.375*noise)-float64(n*math.Ln2))
	}
	if !(length <= f.Limit*f.Limit && t.Excess <= min(excessLimit, earlyExcessLimit+float64(t.Age)/earlyTicks)) {
		return false
	}
	t.Energy += (length/n - t.Energy) / float64(min(t.Age+1, f.Ticks))
	return true
}

// mostSurprised returns the state that is furthest from its forecast.
func (t *trial) mostSurprised() (state int) {
	deviations := t.Gain.Forecast.Deviation.Each
	for i, deviation := range deviations {
		if math.Abs(t.Surprise[i])/deviation > math.Abs(t.Surprise[state])/deviations[state] {
			state = i
		}
	}
	return state
}

func (c *Controller) pause(suspect int) {
	t := &c.m.Trial
	if t.Pauses == mostPauses {
		c.rollBack("the plant kept leaving the range that the gate predicted", suspect)
		return
	}
	t.Pauses++
	t.Pause, t.Suspect, t.Count = t.pauseLength(), suspect, 0
	clear(t.Sum)
	clear(t.Squares)
	c.run(c.fallback())
	c.emit(Event{Kind: EventTrialPaused, Level: Warn, Signal: c.cfg.States[suspect].Name, Value: c.record.Y[suspect], Gain: c.law.gain,
		Reason: "the signal left the range that the gate predicted; the gain before runs until the cause is known"})
}

// investigate is one tick of a pause.
func (c *Controller) investigate(residual []float64, measured bool) {
	t := &c.m.Trial
	if t.Pause--; measured && t.Pause < 2*t.pauseLength()/3 {
		t.Count++
		for i, e := range residual {
			t.Sum[i] += e
			t.Squares[i] += float64(e * e)
		}
	}
	if t.Pause > 0 {
		return
	}
	if !t.foundLoad() {
		c.rollBack("the plant did not behave as the gate predicted, and no load explains it", t.Suspect)
		return
	}
	for i, sum := range t.Sum {
		t.Load[i] += sum / t.Count
	}
	t.settle(c.m.Mean)
	c.run(t.Gain)
	c.emit(Event{Kind: EventTrialResumed, Level: Info, Gain: t.Gain, Reason: "a load moved the plant, which is no fault of the gain"})
}

// foundLoad reports whether the residuals of the pause are ordinary noise about a new mean.
func (t *trial) foundLoad() bool {
	if t.Count < 10 {
		return false
	}
	shifted := false
	for i, noise := range t.Gain.Forecast.Noise.Each {
		mean := t.Sum[i] / t.Count
		spread := math.Sqrt(max(0, t.Squares[i]/t.Count-float64(mean*mean)))
		if spread > 2*noise+math.Abs(mean)/4 {
			return false
		}
		shifted = shifted || math.Abs(mean)*math.Sqrt(t.Count) > loadLimit*spread
	}
	return shifted
}
