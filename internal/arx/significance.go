package arx

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// wilks returns the p-value of Wilks' Λ, given as −log Λ, for `extra` regressors
// on `targets` outputs with dof residual degrees of freedom. It uses Rao's F
// approximation, which is the exact F-test for one or two outputs.
func wilks(logRatio float64, targets int, extra, dof float64) float64 {
	if extra <= 0 || dof < float64(targets) || logRatio <= 0 {
		return 1
	}
	if math.IsNaN(logRatio) {
		return 0
	}
	p, s := float64(targets), 1.0
	if d := p*p + extra*extra - 5; d > 0 {
		s = math.Sqrt((p*p*extra*extra - 4) / d)
	}
	d1 := p * extra
	d2 := s*(dof-(p-extra+1)/2) - d1/2 + 1
	return mathext.RegIncBeta(d2/2, d1/2, math.Exp(-logRatio/s))
}

// nested tests "regressors short to long−1 explain nothing that the first short do not".
func (f *Factor) nested(short, long int) (p, strength float64) {
	strength = f.residual(short).logDet() - f.residual(long).logDet()
	return wilks(strength, f.Targets, float64(long-short), f.Rows-float64(long)), strength
}

// Effect returns the p-value of "the given regressors explain nothing that the others do not",
// and the strength of their effect: the log of the factor by which they shrink the residual's covariance.
func (f *Factor) Effect(columns []int) (p, strength float64) {
	tested := make([]bool, f.Regressors)
	for _, c := range columns {
		tested[c] = true
	}
	var order []int
	for c := range f.Regressors {
		if !tested[c] {
			order = append(order, c)
		}
	}
	return f.Select(append(order, columns...)).nested(len(order), f.Regressors)
}

// SameModel is Chow's test: the p-value of "old and recent follow one model".
// With freeConstant, their constant terms may differ. size is how much they
// differ: twice the log-likelihood ratio per recent row, beyond what chance gives.
// Slow states raise chance's share above its textbook mean, so half as much again is allowed.
func SameModel(old, recent *Factor, freeConstant bool) (p, size float64) {
	unknowns := float64(old.Regressors)
	extra := min(unknowns, recent.Rows)
	joint := old.Clone()
	if freeConstant {
		joint.FreeConstant()
		extra--
	}
	joint.Merge(recent)
	apart := old.residual(old.Regressors)
	apart.Merge(recent.residual(recent.Regressors))
	dof := old.Rows - unknowns + max(0, recent.Rows-unknowns)
	logRatio := joint.residual(joint.Regressors).logDet() - apart.logDet()
	return wilks(logRatio, old.Targets, extra, dof), (logRatio*dof - 1.5*extra*float64(old.Targets)) / recent.Rows
}

// SameConstant returns the p-value of "old and recent have the same constant
// term", given that they have the same dynamics.
func SameConstant(old, recent *Factor) float64 {
	common, apart := old.Clone(), old.Clone()
	apart.FreeConstant()
	common.Merge(recent)
	apart.Merge(recent)
	p := old.Regressors
	return wilks(common.residual(p).logDet()-apart.residual(p).logDet(), old.Targets, 1, apart.Rows-float64(p))
}
