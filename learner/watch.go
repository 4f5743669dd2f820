package learner

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"gainkeeper/internal/arx"
)

const (
	// noiseFloor is the least noise that is assumed, as a share of a signal's
	// spread, so that a noiseless simulator's rounding raises no alarm.
	noiseFloor = 1e-4
	// alarmLevel is the log-likelihood ratio that raises an alarm; by Lorden's
	// bound, a test raises a false one less than once in e^alarmLevel ticks.
	alarmLevel = 15
	// largestEvidence caps what one sample adds, so that a spike alone is no alarm.
	largestEvidence = 3
)

// strengthShifts are the changes of an actuator's strength that the tests are tuned to.
var strengthShifts = [3]float64{-1, -0.5, 0.5}

// cusum is Page's test: the log-likelihood ratio since it last stood at zero.
type cusum struct {
	sum   float64
	onset int64
}

// add reports whether the test is in alarm.
func (c *cusum) add(evidence float64, sample int64) bool {
	sum := c.sum + min(evidence, largestEvidence)
	if sum <= 0 {
		c.sum = 0
		return false
	}
	if c.sum == 0 {
		c.onset = sample
	}
	c.sum = sum
	return sum > alarmLevel
}

// alarm is the first sign that the plant has left its model.
type alarm struct {
	Onset    int64 // the sample at which it probably began; 0 for no alarm
	Actuator int   // the input whose strength seems to have changed, or −1
}

// watch compares each new sample with the latest model.
type watch struct {
	fit      *arx.Fit
	noise    []float64   // standard deviation of each residual
	whitener [][]float64 // lower triangular; makes the residuals independent with unit variance
	effects  [][]float64 // for each input column of Θ, that column whitened
	doubts   []float64   // and the variance of each of its entries
	usual    float64     // a leverage that ordinary samples stay below

	energy    cusum
	offsets   [][2]cusum // each output, down and up
	actuators [][len(strengthShifts)]cusum
	meanInput []float64

	residual, white, push, phi []float64
}

func newWatch(l arx.Layout, inputs []float64) *watch {
	return &watch{
		offsets: make([][2]cusum, l.Outputs), actuators: make([][len(strengthShifts)]cusum, l.Inputs), meanInput: append([]float64(nil), inputs...),
		residual: make([]float64, l.Outputs), white: make([]float64, l.Outputs), push: make([]float64, l.Outputs),
	}
}

// flooredNoise returns a triangular root of the fit's noise covariance with the floor added.
func flooredNoise(fit *arx.Fit) *mat.Dense {
	n := fit.Layout.Outputs
	root := arx.NewFactor(0, n)
	for j := range n {
		root.Add(mat.Col(nil, j, fit.Noise))
		floor := make([]float64, n)
		floor[j] = noiseFloor * fit.Spread[j]
		root.Add(floor)
	}
	root.Flush()
	return mat.DenseCopyOf(mat.NewDense(n, n, root.R).T())
}

// follow takes a newer model. The tests keep their sums.
func (w *watch) follow(fit *arx.Fit) {
	l, root := fit.Layout, flooredNoise(fit)
	w.fit, w.usual = fit, 3*float64(l.Regressors())/fit.Rows
	w.noise, w.whitener, w.effects, w.doubts = nil, arx.Whitener(root), nil, nil
	for i := range l.Outputs {
		w.noise = append(w.noise, floats.Norm(root.RawRowView(i), 2))
	}
	for _, column := range l.InputColumns(-1) {
		effect := make([]float64, l.Outputs)
		w.whiten(effect, mat.Col(nil, column, fit.Theta))
		unit := make([]float64, l.Regressors())
		unit[column] = 1
		fit.Data().Whiten(unit)
		w.effects, w.doubts = append(w.effects, effect), append(w.doubts, floats.Dot(unit, unit))
	}
}

// uneasy reports whether an actuator's test is well on its way to an alarm.
// The model must then not be updated, or it would learn the fault and hide it.
func (w *watch) uneasy() bool {
	for _, tests := range w.actuators {
		for _, test := range tests {
			if test.sum > alarmLevel/3 {
				return true
			}
		}
	}
	return false
}

// dismiss forgets a false alarm. What speaks for a changed actuator stands.
func (w *watch) dismiss() {
	w.energy = cusum{}
	clear(w.offsets)
}

func (w *watch) whiten(dst, src []float64) {
	for i, row := range w.whitener {
		var sum float64
		for j, v := range row[:i+1] {
			sum += v * src[j]
		}
		dst[i] = sum
	}
}

// check takes row = [φ, y]. It reports whether the sample is an outlier, and any alarm.
func (w *watch) check(row []float64, sample int64) (outlier bool, raised alarm) {
	l := &w.fit.Layout
	// Where the data has seldom been, the model's own error adds to the noise,
	// and it does so tick after tick, which the tests would take for evidence.
	w.phi = append(w.phi[:0], row[:len(row)-l.Outputs]...)
	w.fit.Data().Whiten(w.phi)
	leverage := floats.Dot(w.phi, w.phi)
	if !(leverage < math.MaxFloat64) {
		return false, raised
	}
	trust := 1 / (1 + leverage + 10*max(0, leverage-w.usual))
	rootTrust := math.Sqrt(trust)

	w.fit.Residual(w.residual, row)
	w.whiten(w.white, w.residual)
	for i, e := range w.residual {
		e *= rootTrust / w.noise[i]
		outlier = outlier || math.Abs(e) > wildLimit
		for side, sign := range [2]float64{-1, 1} {
			// The residual's mean is one standard deviation off.
			if test := &w.offsets[i][side]; test.add(sign*e-0.5, sample) {
				raised = alarm{test.onset, -1}
			}
		}
	}
	// The residual's variance is four times as large.
	if w.energy.add(0.375*trust*floats.Dot(w.white, w.white)-float64(l.Outputs)*math.Ln2, sample) {
		raised = alarm{w.energy.onset, -1}
	}
	inputs := row[l.InputColumn(0):]
	for j := range w.actuators {
		// The residual holds a share of the push that input j was expected to give.
		push := w.push
		clear(push)
		var doubt float64
		for at := j; at < len(w.effects); at += l.Inputs {
			move := inputs[at] - w.meanInput[j]
			doubt += move * move * w.doubts[at]
			for i, effect := range w.effects[at] {
				push[i] += move * effect
			}
		}
		w.meanInput[j] += (inputs[j] - w.meanInput[j]) / 128
		var along, size float64
		for i, v := range push {
			along += v * w.white[i]
			size += v * v
		}
		// Part of that push is the estimate's own error, which the plant never delivers.
		doubt = float64(l.Outputs) * min(doubt, leverage)
		for side, shift := range strengthShifts {
			if test := &w.actuators[j][side]; test.add(trust*(shift*(along-shift*size/2)-math.Abs(shift)*doubt), sample) {
				raised = alarm{test.onset, j}
			}
		}
	}
	return outlier, raised
}
