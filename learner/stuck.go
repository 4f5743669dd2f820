package learner

import "math"

const (
	// stuckLevel is the chance, by a signal's own record, of a run of repeats that counts as stuck.
	stuckLevel = 1e-9
	// leastChanges make such a record. A signal that never moves is a lack of excitation.
	leastChanges = 8
)

// stillness finds a stuck sensor, whose reading looks like a state that needs no feedback.
// Coarse sensors often repeat a value, so a run is judged by how often this one has.
type stillness struct {
	last             float64
	run              int
	repeats, changes int // before the run
	stuck            bool
}

func (s *stillness) add(v float64) {
	if v != s.last {
		*s = stillness{last: v, repeats: s.repeats + s.run, changes: s.changes + 1}
		return
	}
	s.run++
	// Laplace's rule gives the chance of one repeat.
	chance := float64(s.repeats+1) / float64(s.repeats+s.changes+2)
	s.stuck = s.stuck || s.changes >= leastChanges && math.Pow(chance, float64(s.run)) < stuckLevel
}

// screenStuck reports whether a state is stuck in this sample or the one before. The
// repeats that it took to tell are unlinked too, so that a rebuild leaves them out.
func (l *Learner) screenStuck(y []float64) (affected bool) {
	w := &l.m.Window
	for i, v := range y {
		s := &l.stillness[i]
		was := s.stuck
		if s.add(v); s.stuck && !was {
			for sample := max(w.oldest(), w.Last-int64(s.run)+2); sample <= w.Last; sample++ {
				*w.mark(sample) &^= linked
			}
		}
		affected = affected || was || s.stuck
	}
	return affected
}

// stuckSensor names a state whose reading is stuck, or returns "".
func (l *Learner) stuckSensor() string {
	for i, s := range l.stillness {
		if s.stuck {
			return l.loop.States[i].Name
		}
	}
	return ""
}
