package plantsim

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// TanksConfig describes Johansson's quadruple tank (IEEE Transactions on
// Control Systems Technology 8(3), 2000). The inputs are two pump voltages, 0 to
// 10 V. The states are four levels in cm; the two lower tanks are measured.
// It starts in balance at the paper's pump voltages.
type TanksConfig struct {
	NonMinimumPhase bool     `yaml:"non_minimum_phase"` // send most of each pump's flow through the upper tanks
	ProcessNoise    *float64 `yaml:"process_noise"`     // cm a tick on each level; default 0.005
}

func (t TanksConfig) validate() error {
	return notNegative("plant.tanks.process_noise", valueOr(t.ProcessNoise, 0))
}

func (t TanksConfig) build(dt float64) (model, error) {
	const (
		g      = 100 * gravity // cm/s²
		height = 20            // cm
	)
	area, outlet := vector{28, 32, 28, 32}, vector{0.071, 0.057, 0.071, 0.057} // cm²
	pump, split, volts := [2]float64{3.33, 3.35}, [2]float64{0.70, 0.60}, 3.0  // cm³/Vs, share to the lower tank
	if t.NonMinimumPhase {
		pump, split, volts = [2]float64{3.14, 3.29}, [2]float64{0.43, 0.34}, 3.15
	}
	pumped := func(u []float64) vector {
		first, second := pump[0]*max(u[0], 0), pump[1]*max(u[1], 0)
		return vector{split[0] * first, split[1] * second, (1 - split[1]) * second, (1 - split[0]) * first}
	}
	f := &flow{low: 0, high: height, restInput: []float64{volts, volts}}
	f.slope = func(level vector, u []float64) vector {
		net := pumped(u)
		for i := range level {
			drained := outlet[i] * math.Sqrt(2*g*max(level[i], 0))
			net[i] -= drained
			if i >= 2 {
				net[i-2] += drained
			}
		}
		for i := range net {
			net[i] /= area[i]
		}
		return net
	}
	through := pumped(f.restInput)
	through[0] += through[2]
	through[1] += through[3]
	for i := range through {
		speed := through[i] / outlet[i]
		f.rest[i] = speed * speed / (2 * g)
	}
	return model{
		dynamics: f, output: compact(mat.NewDense(2, 4, []float64{1, 0, 0, 0, 0, 1, 0, 0})),
		noise: compact(mat.NewDiagDense(4, Each{valueOr(t.ProcessNoise, 0.005)}.spread(4, 0))),
		start: f.rest[:], startInput: f.restInput, low: 0, high: 10,
	}, f.divide(dt, 1)
}
