package learner

import (
	"fmt"

	"gainkeeper/controller"
	"gainkeeper/learner/gate"
)

const (
	// The latest rows are part of the model that they test, so the true level is lower still.
	contradictionLevel = 1e-6
	// contradictionSize is the least difference that counts in a model with lags. On healthy
	// simulated plants, over some hundreds of rows, their approximation leaves up to 0.22.
	contradictionSize = 0.25
	// leastSpareRows beyond twice a model's size make a stretch long enough to test it.
	leastSpareRows = 20
)

// stretches returns the fewest and the most of the latest samples that are tested against the model of all.
func (l *Learner) stretches() (shortest, longest int64) {
	m := &l.m
	return int64(2*m.Old.Width() + leastSpareRows + m.Lags.Depth()), min((m.Window.Last-m.Since)/2, testedRows)
}

// contradicted reports whether the given number of latest samples contradict the model at a level.
func (l *Learner) contradicted(length int64, level float64) bool {
	w := &l.m.Window
	latest := w.statistics(l.layout, w.Last-length, w.Last)
	if latest.Rows < float64(2*latest.Width()) { // gaps took too many
		return false
	}
	p, size := latest.Allows(l.Model().Theta)
	return p < level && l.material(size, contradictionSize)
}

// dropContradicted drops the older rows when the latest half or quarter contradicts the
// model of all of them. A passing fault can leave rows that no other test has seen: from
// before there was a model to compare with, or from just after a change. The plant strays
// far during a fault, so a few such rows would bend the model for good.
func (l *Learner) dropContradicted() (dropped bool) {
	m := &l.m
	if l.Model() == nil || m.Settled || l.skimming && l.familiar {
		return false
	}
	if m.LagsUntested || m.Blurred || m.LagsP < gate.FitLevel {
		return false // such a model gives no gain, and its own faults would be blamed on the data
	}
	shortest, longest := l.stretches()
	for _, length := range []int64{longest, longest / 2} {
		if length < shortest || !l.contradicted(length, contradictionLevel) {
			continue
		}
		if l.cfg.Lags == nil {
			m.Lags = l.running.Lags // the others may only have explained the fault
		}
		l.forgetBefore(m.Window.Last - length)
		l.emit(EventDrift, controller.Info, "the latest data contradicts the older, as after a passing fault; the older is dropped")
		return true
	}
	return false
}

// doubt says why a gain must wait, or returns "". It heeds weaker and more recent signs than
// dropContradicted, since a false one costs only a round. A finished log cannot wait.
func (l *Learner) doubt() string {
	for length, longest := l.stretches(); length <= longest && !l.offline; length *= 2 {
		if l.contradicted(length, gate.FitLevel) {
			return fmt.Sprintf("the latest %d samples disagree with the model of all the data, so the plant may have changed", length)
		}
	}
	return ""
}
