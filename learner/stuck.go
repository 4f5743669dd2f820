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

// add takes a reading, and reports whether it or the one before is stuck.
func (s *stillness) add(v float64) (affected bool) {
	if v != s.last {
		affected = s.stuck
		*s = stillness{last: v, repeats: s.repeats + s.run, changes: s.changes + 1}
		return affected
	}
	s.run++
	// Laplace's rule gives the chance of one repeat.
	chance := float64(s.repeats+1) / float64(s.repeats+s.changes+2)
	s.stuck = s.stuck || s.changes >= leastChanges && math.Pow(chance, float64(s.run)) < stuckLevel
	return s.stuck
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
