package bus

import "time"

// proportioner turns a duty from 0 to 1 into at most one pulse a period.
// What a pulse gives too much or too little, because it ends on a tick, is
// carried into the next, so that the mean is right even for a small duty.
type proportioner struct {
	period, tick time.Duration

	start, last time.Time
	duty        float64
	owed        float64 // seconds of on-time asked for but not yet given
	ended       bool    // this period's pulse is over
}

// step says whether the relay should be on from now, given whether it has been since the last step.
func (p *proportioner) step(now time.Time, duty float64, wasOn bool) bool {
	period, elapsed := p.period.Seconds(), now.Sub(p.last).Seconds()
	if p.start.IsZero() || elapsed > period {
		p.start, p.owed, p.ended, elapsed = now, 0, false, 0
	}
	p.owed += p.duty * elapsed
	if wasOn {
		p.owed -= elapsed
	}
	p.owed = min(max(p.owed, -period), period)
	p.last, p.duty = now, duty
	if now.Sub(p.start) >= p.period-p.tick/2 {
		p.start, p.ended = now, false
	}
	if duty <= 0 || duty >= 1 {
		p.owed, p.ended = 0, duty <= 0
		return duty >= 1
	}
	remaining := period - now.Sub(p.start).Seconds()
	p.ended = p.ended || p.owed+duty*remaining < p.tick.Seconds()/2
	return !p.ended
}
