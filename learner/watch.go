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
	// The sum leaves zero at random, so this is written to compile without branches.
	onset := c.onset
	if math.Float64bits(c.sum) == 0 {
		onset = sample
	}
	c.sum, c.onset = max(0, c.sum+min(evidence, largestEvidence)), onset
	return c.sum > alarmLevel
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
	spread   [][]float64 // likewise for φ, whose squared length is then its leverage
	effects  [][]float64 // the inputs' columns of Θ, whitened
	doubts   []float64   // for each of those columns, the variance of its entries
	usual    float64     // a leverage that ordinary samples stay below

	firstInput int // in φ

	energy    cusum
	offsets   [][2]cusum // each output, down and up
	actuators [][len(strengthShifts)]cusum
	meanInput []float64

	residual, white, phi []float64
}

func newWatch(l arx.Layout, inputs []float64) *watch {
	return &watch{
		offsets: make([][2]cusum, l.Outputs), actuators: make([][len(strengthShifts)]cusum, l.Inputs), meanInput: append([]float64(nil), inputs...),
		residual: make([]float64, l.Outputs), white: make([]float64, l.Outputs),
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
	w.fit, w.firstInput, w.usual = fit, l.InputColumn(0), 3*float64(l.Regressors())/fit.Rows
	w.noise, w.whitener, w.effects, w.doubts = nil, arx.Whitener(root), make([][]float64, l.Outputs), nil
	w.spread, w.phi = fit.Data().Whitener(), make([]float64, l.Regressors())
	for i := range l.Outputs {
		w.noise = append(w.noise, floats.Norm(root.RawRowView(i), 2))
	}
	for _, column := range l.InputColumns(-1) {
		whiten(w.white, w.whitener, mat.Col(nil, column, fit.Theta))
		unit := make([]float64, l.Regressors())
		unit[column] = 1
		w.doubts = append(w.doubts, whiten(w.phi, w.spread, unit))
		for i, v := range w.white {
			w.effects[i] = append(w.effects[i], v)
		}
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

// whiten multiplies src by a lower triangular whitener, and returns the result's squared length.
func whiten(dst []float64, whitener [][]float64, src []float64) (squared float64) {
	for i, row := range whitener {
		var sum float64
		row = row[:i+1]
		for j, v := range src[:len(row)] {
			sum += v * row[j]
		}
		dst[i] = sum
		squared += sum * sum
	}
	return squared
}

// check takes row = [φ, y]. It reports whether the sample is an outlier, and any alarm.
func (w *watch) check(row []float64, sample int64) (outlier bool, raised alarm) {
	l := &w.fit.Layout
	// Where the data has seldom been, the model's own error adds to the noise,
	// and it does so tick after tick, which the tests would take for evidence.
	leverage := whiten(w.phi, w.spread, row)
	if !(leverage < math.MaxFloat64) {
		return false, raised
	}
	trust := 1 / (1 + leverage + 10*max(0, leverage-w.usual))
	rootTrust := math.Sqrt(trust)

	w.fit.Residual(w.residual, row)
	energy := whiten(w.white, w.whitener, w.residual)
	for i, e := range w.residual {
		e *= rootTrust / w.noise[i]
		outlier = outlier || math.Abs(e) > wildLimit
		// The residual's mean is one standard deviation off.
		down, up := &w.offsets[i][0], &w.offsets[i][1]
		if down.add(-e-0.5, sample) {
			raised = alarm{down.onset, -1}
		}
		if up.add(e-0.5, sample) {
			raised = alarm{up.onset, -1}
		}
	}
	// The residual's variance is four times as large.
	if w.energy.add(0.375*trust*energy-float64(l.Outputs)*math.Ln2, sample) {
		raised = alarm{w.energy.onset, -1}
	}
	inputs := row[w.firstInput:][:len(w.doubts)]
	for j := range w.actuators {
		// The residual holds a share of the push that input j was expected to give.
		var along, size, doubt float64
		mean := w.meanInput[j]
		for at := j; at < len(inputs); at += l.Inputs {
			doubt += (inputs[at] - mean) * (inputs[at] - mean) * w.doubts[at]
		}
		for i, e := range w.white {
			var push float64
			for at, effects := j, w.effects[i]; at < len(inputs); at += l.Inputs {
				push += (inputs[at] - mean) * effects[at]
			}
			along += push * e
			size += push * push
		}
		w.meanInput[j] += (inputs[j] - mean) / 128
		// Part of that push is the estimate's own error, which the plant never delivers.
		doubt = float64(l.Outputs) * min(doubt, leverage)
		for side, shift := range &strengthShifts {
			if test := &w.actuators[j][side]; test.add(trust*(shift*(along-shift*size/2)-math.Abs(shift)*doubt), sample) {
				raised = alarm{test.onset, j}
			}
		}
	}
	return outlier, raised
}
