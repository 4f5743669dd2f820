package logfile

import (
	"cmp"
	"math"
	"time"
)

// sequencer joins parsed blocks into one series, and finds its gaps and period.
type sequencer struct {
	layout  *layout
	each    func(Row)
	summary Summary

	last    stamp
	broken  bool
	elapsed float64 // over the steps that are not gaps
	steps   int
}

func (s *sequencer) take(b *block) {
	s.summary.BadRows += b.bad
	s.summary.FirstBad = cmp.Or(s.summary.FirstBad, b.firstBad)
	n := s.layout.signals
	for i, row := range b.rows {
		gap := s.summary.Rows == 0
		if !gap && (s.broken || row.broken || !s.follows(row)) {
			gap = true
			s.summary.Gaps++
		}
		s.last, s.broken = row, false
		s.summary.Rows++
		s.each(Row{Line: row.line, Values: b.values[i*n : (i+1)*n : (i+1)*n], Gap: gap})
	}
	s.broken = s.broken || b.broken
}

// follows trusts a count of samples over time stamps, which jitter.
func (s *sequencer) follows(row stamp) bool {
	l := s.layout
	if l.counted && row.count != s.last.count+1 {
		return false
	}
	if l.clock == nil {
		return true
	}
	step := l.clock.step(s.last.time, row.time)
	if !l.counted && !l.clock.follows(step) {
		return false
	}
	s.elapsed += step
	s.steps++
	return true
}

func (s *sequencer) finish(tick time.Duration) Summary {
	if s.steps == 0 {
		return s.summary
	}
	c := s.layout.clock
	step, unit := s.elapsed/float64(s.steps), c.unit
	for _, candidate := range units {
		if unit == 0 && math.Abs(step*candidate-tick.Seconds()) < 0.2*tick.Seconds() {
			unit = candidate
		}
	}
	const longest = 1e18 // nanoseconds, well inside a Duration
	s.summary.Period = time.Duration(math.Round(min(max(step*cmp.Or(unit, 1)*1e9, 0), longest)))
	s.summary.UnitAssumed, s.summary.CoarseTime = unit == 0, c.coarse && !s.layout.counted
	return s.summary
}
