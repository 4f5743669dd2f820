package controller

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"gainkeeper/internal/arx"
	"gainkeeper/internal/fault"
	"gainkeeper/internal/lti"
)

// A trial lasts this many of the closed loop's slowest time constants, within limits.
const trialTimeConstants, shortestTrial, longestTrial = 6, 40, 1000

// Forecast is how the plant should behave under a gain if the gate's model is right.
type Forecast struct {
	Theta     [][]float64 `json:"theta"`     // the one-step predictor
	Closed    [][]float64 `json:"closed"`    // A − BK
	Noise     []float64   `json:"noise"`     // standard deviation of each state's one-step residual
	Deviation []float64   `json:"deviation"` // of each state's response to that noise
	Decay     float64     `json:"decay"`     // spectral radius of Closed
	Ticks     int         `json:"ticks"`     // length of the trial
}

// NewForecast works out the forecast for K on a model. noise is a square root
// of the residual's covariance, made as large as the model's uncertainty calls for.
func NewForecast(l arx.Layout, theta, noise, K *mat.Dense) (*Forecast, error) {
	A, B := l.Realise(theta)
	closed := lti.Problem{A: A, B: B}.Closed(K)
	decay, err := lti.SpectralRadius(closed)
	if err != nil {
		return nil, err
	}
	var driving mat.Dense
	D := l.Embed(noise)
	driving.Mul(D, D.T())
	covariance, err := lti.Lyapunov(mat.DenseCopyOf(closed.T()), &driving)
	if err != nil {
		return nil, fmt.Errorf("forecast: %w", err)
	}
	f := &Forecast{Theta: lti.Rows(theta), Closed: lti.Rows(closed), Decay: decay}
	f.Ticks = int(clamp(trialTimeConstants/(1-decay), shortestTrial, longestTrial))
	for i := range l.Outputs {
		f.Noise = append(f.Noise, math.Sqrt(driving.At(i, i)))
		f.Deviation = append(f.Deviation, math.Sqrt(covariance.At(i, i)))
	}
	return f, nil
}

func (f *Forecast) check(l arx.Layout) error {
	if f == nil {
		return nil
	}
	if !(f.Decay >= 0 && f.Decay < 1) || f.Ticks < 1 {
		return errors.New("the forecast is not that of a stable loop")
	}
	return errors.Join(
		fault.Matrix("theta", f.Theta, l.Outputs, l.Regressors(), "states × regressors"),
		fault.Matrix("closed", f.Closed, l.States(), l.States(), "square"),
		fault.Matrix("noise and deviation", [][]float64{f.Noise, f.Deviation}, 2, l.Outputs, "one per state"))
}
