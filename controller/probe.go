package controller

import "math"

// ProbeLease is how many ticks a probing level lasts unless it is given again,
// so that a dead learner does not leave the plant shaking.
const ProbeLease = 5000

const (
	// The search for a first gain starts on this share of each input's range. It
	// widens after each step, only slowly once a signal has crossed respondedShare
	// of its band, and narrows each time that one leaves it.
	firstReach, leastReach, respondedShare = 0.15, 0.02, 0.3
	widen, widenSlowly, narrow             = 0.3, 0.04, 0.75
	// The default band reaches this many tolerances past the set-point.
	bandTolerances = 3
	// A signal's trend over trendTicks is extended by lookAhead ticks, because
	// a slow plant goes on moving after its input has stopped.
	trendTicks, lookAhead = 4, 8
	// A signal that stays out this long without probing is there by itself.
	restTicks = 100
)

// probing is the part of the memory that belongs to the probing signal.
type probing struct {
	Level     float64   `json:"level"`
	Lease     int       `json:"lease"`
	Value     []float64 `json:"value"` // each input's present step, in [−1, 1]
	Left      []int     `json:"left"`  // ticks that the step has left
	Reach     float64   `json:"reach"`
	Responded bool      `json:"responded"`
	Anchor    []float64 `json:"anchor"` // where each state rests without probing
	Paused    int       `json:"paused"`
	Outside   float64   `json:"outside"` // how far out the signal was at the last look
}

// prober is the fixed part.
type prober struct {
	sigma   []float64
	capped  []bool // sigma bounds the search too: the user gave it, or no band would stop the search
	hold    int
	guarded []int     // the states that have a band, given or by default
	margin  []float64 // how far each state's default band reaches past its set-point
}

func newProber(cfg *Config) prober {
	p := prober{sigma: cfg.Explorations(), hold: cfg.Hold()}
	Q, _ := cfg.Weights()
	for i, s := range cfg.States {
		p.margin = append(p.margin, bandTolerances*or(s.Tolerance, 1/math.Sqrt(Q.At(i, i))))
		if s.Band != nil || s.Setpoint != nil && (s.Tolerance != nil || or(s.Integral, true)) {
			p.guarded = append(p.guarded, i)
		}
	}
	for _, in := range cfg.Inputs {
		p.capped = append(p.capped, in.Exploration != nil || cfg.Exploration != nil || p.guarded == nil)
	}
	return p
}

// probe adds the probing signal to c.demand.
func (c *Controller) probe() {
	p := &c.m.Probe
	if p.Lease == 0 || p.Level == 0 || !c.seeking() {
		return
	}
	p.Lease--
	if c.m.Trial.Pause > 0 || c.m.TripAge > 0 || !c.withinBands() {
		return
	}
	c.record.Probing = p.Level
	searching := c.law.gain.Source == SourceNone
	for j, sigma := range c.prober.sigma {
		sigma *= p.Level
		if c.prober.hold == 1 && (!searching || !c.cfg.Inputs[j].bounded()) {
			c.demand[j] += float64(sigma * c.rng.NormFloat64())
			continue
		}
		if p.Left[j]--; p.Left[j] <= 0 {
			c.nextStep(j)
		}
		// A uniform variable on ±√3 σ has standard deviation σ.
		half := math.Sqrt(3) * sigma
		low, high, value := -half, half, p.Value[j]
		if searching && c.cfg.Inputs[j].bounded() {
			// Levels near the ends of the range say the most for the same risk.
			low, high = c.searchRange(j, math.Sqrt2*sigma)
			value = math.Copysign(math.Sqrt(math.Abs(value)), value)
		}
		c.demand[j] += low + float64((high-low)*(value+1)/2)
	}
}

// nextStep draws input j's next level and how long it is held. Short and long
// holds are mixed, because the plant's time scale is not known.
func (c *Controller) nextStep(j int) {
	p := &c.m.Probe
	share := c.rng.Float64()
	p.Value[j], p.Left[j] = 2*c.rng.Float64()-1, 1+int(share*share*float64(c.prober.hold))
	growth := widen
	if p.Responded {
		growth = widenSlowly
	}
	p.Reach = min(1, p.Reach*(1+growth/float64(len(p.Value))))
}

// searchRange returns the offsets from the nominal input that the search may use,
// at most half to either side of their middle if the level is capped.
func (c *Controller) searchRange(j int, half float64) (low, high float64) {
	nominal, p := c.cfg.Inputs[j].NominalValue(), &c.m.Probe
	low, high = p.Reach*(c.limits[j].low-nominal), p.Reach*(c.limits[j].high-nominal)
	shrink := p.Level
	if c.prober.capped[j] {
		shrink = min(shrink, 2*half/(high-low))
	}
	return shrink * low, shrink * high
}

// band returns where state i may be probed: as configured, or from where it
// rests to just past its set-point.
func (c *Controller) band(i int) (low, high float64) {
	s := &c.cfg.States[i]
	if s.Band != nil {
		return s.Band[0], s.Band[1]
	}
	anchor, target, margin := c.m.Probe.Anchor[i], c.m.Targets[i], c.prober.margin[i]
	return min(anchor, target) - margin, max(anchor, target) + margin
}

// withinBands pauses probing while a signal is outside its band or heading out of it.
func (c *Controller) withinBands() bool {
	p := &c.m.Probe
	for _, i := range c.prober.guarded {
		y := c.record.Y[i]
		ahead := y + float64(lookAhead/trendTicks*(y-c.m.History.Row(trendTicks)[i]))
		low, high := c.band(i)
		p.Responded = p.Responded || math.Abs(ahead-p.Anchor[i]) > respondedShare*(high-low)
		outside := max(max(y, ahead)-high, low-min(y, ahead))
		if outside <= 0 {
			continue
		}
		switch p.Paused++; {
		case p.Paused == 1:
			p.Reach = max(leastReach, narrow*p.Reach)
			clear(p.Left)
			c.emit(Event{Kind: EventProbingPaused, Level: Info, Signal: c.cfg.States[i].Name, Value: y,
				Reason: "the signal is leaving its band, so probing waits for it to return"})
		case p.Paused%restTicks == 0:
			if p.Paused > restTicks && outside > 0.9*p.Outside {
				p.Anchor[i], p.Responded = y, false
			}
			p.Outside = outside
		}
		return false
	}
	p.Paused = 0
	return true
}
