package plantsim

import (
	"cmp"
	"fmt"
	"slices"

	"gainkeeper/internal/fault"
)

// Model names a kind of plant.
type Model string

// The plants that can be simulated.
const (
	Linear   Model = "linear"
	Heater   Model = "heater"
	CartPole Model = "cartpole"
	Tanks    Model = "tanks"
)

// DefaultHold is how many ticks a plant keeps its last command without an answer.
const DefaultHold = 5

const (
	maxDelay = 1000 // ticks
	maxOrder = 256  // states of a linear model
)

// Config is the `plant:` section of a loop's file.
type Config struct {
	Model Model  `yaml:"model"` // default: the one whose section is present, or linear
	Seed  uint64 `yaml:"seed"`  // for callers that have no seed of their own

	// x⁺ = Ax + Bu + Ed + constant + Dw and y = Cx, with w of unit variance.
	// When Continuous, A, B, E and Constant give dx/dt; D is still per tick.
	A          [][]float64 `yaml:"A"`
	B          [][]float64 `yaml:"B"`
	C          [][]float64 `yaml:"C"`
	D          [][]float64 `yaml:"D"`
	E          [][]float64 `yaml:"E"`
	Constant   []float64   `yaml:"constant"`
	Continuous bool        `yaml:"continuous"`

	Heater   *HeaterConfig   `yaml:"heater"`
	CartPole *CartPoleConfig `yaml:"cartpole"`
	Tanks    *TanksConfig    `yaml:"tanks"`

	Start        []float64     `yaml:"start"` // the model's first state
	Speed        float64       `yaml:"speed"` // simulated seconds in a second of the loop's time; default 1
	Disturbances []Disturbance `yaml:"disturbances"`

	// A signal is the model's output × OutputScale + OutputOffset.
	OutputScale  Each `yaml:"output_scale"`
	OutputOffset Each `yaml:"output_offset"`
	SensorNoise  Each `yaml:"sensor_noise"` // standard deviation, in the signal's units
	Rounding     Each `yaml:"rounding"`     // the sensor's step, in the signal's units

	// The model's input is the command × InputScale + InputOffset.
	InputScale  Each  `yaml:"input_scale"`
	InputOffset Each  `yaml:"input_offset"`
	Min         Each  `yaml:"min"` // saturation, in the command's units
	Max         Each  `yaml:"max"`
	Safe        Each  `yaml:"safe"`  // the command after a time-out; default 0
	Hold        *int  `yaml:"hold"`  // ticks without an answer before Safe; default 5
	Delay       int   `yaml:"delay"` // ticks before a command acts; the echo does not show it
	Echo        *bool `yaml:"echo"`  // default true

	Link   LinkConfig `yaml:"link"`
	Script []Event    `yaml:"script"`
}

// Disturbance is a measured signal that wanders around its mean.
type Disturbance struct {
	Mean   float64 `yaml:"mean"`
	Sigma  float64 `yaml:"sigma"`  // standard deviation about the mean
	Memory float64 `yaml:"memory"` // correlation time in ticks; 0 is white noise
	Load   Each    `yaml:"load"`   // what one unit above the mean adds to each input
}

// Each holds one value for each signal, or a single value for them all.
type Each []float64

// UnmarshalYAML accepts a bare number as well as a list.
func (e *Each) UnmarshalYAML(decode func(any) error) error {
	var single float64
	if decode(&single) == nil {
		*e = Each{single}
		return nil
	}
	return decode((*[]float64)(e))
}

// at returns signal i's value, or fallback when none is set.
func (e Each) at(i int, fallback float64) float64 {
	switch len(e) {
	case 0:
		return fallback
	case 1:
		return e[0]
	}
	return e[i]
}

func (e Each) spread(n int, fallback float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = e.at(i, fallback)
	}
	return values
}

func (e Each) validate(path string, n int, what string) error {
	if len(e) > 1 && len(e) != n {
		return fault.At(path, "has %d values, but needs one for all or %d (one for each %s)", len(e), n, what)
	}
	return fault.Finite(path, e...)
}

// size counts a model's own states, measured outputs and inputs.
type size struct{ order, outputs, inputs int }

func (c *Config) model() Model {
	switch {
	case c.Model != "":
		return c.Model
	case c.Heater != nil:
		return Heater
	case c.CartPole != nil:
		return CartPole
	case c.Tanks != nil:
		return Tanks
	}
	return Linear
}

func (c *Config) size() size {
	switch c.model() {
	case Heater:
		return size{2, 1, 1}
	case CartPole:
		return size{4, 4, 1}
	case Tanks:
		return size{4, 2, 2}
	}
	s := size{order: len(c.A), outputs: cmp.Or(len(c.C), len(c.A))}
	if len(c.B) > 0 {
		s.inputs = len(c.B[0])
	}
	return s
}

// Validate checks the section, and that the plant has the loop's numbers of
// measured states, inputs and measured disturbances.
func (c *Config) Validate(states, inputs, disturbances int) error {
	if err := c.validateModel(inputs); err != nil {
		return err
	}
	s := c.size()
	switch {
	case s.outputs != states:
		return fault.At("plant", "the %s plant measures %d signals, but the loop has %d states", c.model(), s.outputs, states)
	case s.inputs != inputs:
		return fault.At("plant", "the %s plant takes %d inputs, but the loop has %d", c.model(), s.inputs, inputs)
	case len(c.Disturbances) != disturbances:
		return fault.At("plant.disturbances", "lists %d, but the loop has %d measured disturbances", len(c.Disturbances), disturbances)
	case c.Start != nil && len(c.Start) != s.order:
		return fault.At("plant.start", "has %d values, but the model has %d states", len(c.Start), s.order)
	case c.Delay < 0 || c.Delay > maxDelay:
		return fault.At("plant.delay", "must be 0 to %d ticks", maxDelay)
	case c.Hold != nil && *c.Hold < 0:
		return fault.At("plant.hold", "must not be negative")
	}
	errs := []error{
		fault.Finite("plant.start", c.Start...),
		notNegative("plant.speed", c.Speed),
		c.validateSignals(s),
		c.Link.validate(),
	}
	for i, d := range c.Disturbances {
		at := fmt.Sprintf("plant.disturbances[%d]", i)
		errs = append(errs, fault.Finite(at+".mean", d.Mean), notNegative(at+".sigma", d.Sigma),
			notNegative(at+".memory", d.Memory), d.Load.validate(at+".load", inputs, "input"))
	}
	for i, event := range c.Script {
		at := fmt.Sprintf("plant.script[%d]", i)
		errs = append(errs, notNegative(at+".tick", float64(event.Tick)), event.validate(at, c))
	}
	return cmp.Or(errs...)
}

func (c *Config) validateModel(inputs int) error {
	model := c.model()
	if !slices.Contains([]Model{Linear, Heater, CartPole, Tanks}, model) {
		return fault.At("plant.model", "%q is not one of linear, heater, cartpole, tanks", model)
	}
	for _, key := range []struct {
		name  string
		set   bool
		model Model
	}{
		{"heater", c.Heater != nil, Heater}, {"cartpole", c.CartPole != nil, CartPole}, {"tanks", c.Tanks != nil, Tanks},
		{"A", c.A != nil, Linear}, {"B", c.B != nil, Linear}, {"C", c.C != nil, Linear}, {"D", c.D != nil, Linear},
		{"E", c.E != nil, Linear}, {"constant", c.Constant != nil, Linear}, {"continuous", c.Continuous, Linear},
	} {
		if key.set && key.model != model {
			return fault.At("plant."+key.name, "belongs to the %s model, but this plant is %s", key.model, model)
		}
	}
	switch model {
	case Heater:
		return valueOr(c.Heater, HeaterConfig{}).validate()
	case CartPole:
		return valueOr(c.CartPole, CartPoleConfig{}).validate()
	case Tanks:
		return valueOr(c.Tanks, TanksConfig{}).validate()
	}
	return c.validateLinear(inputs)
}

func (c *Config) validateSignals(s size) error {
	if err := cmp.Or(
		c.OutputScale.validate("plant.output_scale", s.outputs, "state"),
		c.OutputOffset.validate("plant.output_offset", s.outputs, "state"),
		c.SensorNoise.validate("plant.sensor_noise", s.outputs, "state"),
		c.Rounding.validate("plant.rounding", s.outputs, "state"),
		c.InputScale.validate("plant.input_scale", s.inputs, "input"),
		c.InputOffset.validate("plant.input_offset", s.inputs, "input"),
		c.Safe.validate("plant.safe", s.inputs, "input"),
		validateRange("plant", c.Min, c.Max, s.inputs),
		notNegative("plant.sensor_noise", c.SensorNoise...),
		notNegative("plant.rounding", c.Rounding...),
	); err != nil {
		return err
	}
	switch {
	case slices.Contains(c.OutputScale, 0):
		return fault.At("plant.output_scale", "must not be zero")
	case slices.Contains(c.InputScale, 0):
		return fault.At("plant.input_scale", "must not be zero")
	}
	return nil
}

func validateRange(path string, low, high Each, inputs int) error {
	if err := cmp.Or(low.validate(path+".min", inputs, "input"), high.validate(path+".max", inputs, "input")); err != nil {
		return err
	}
	for i := range inputs {
		if low.at(i, -unlimited) > high.at(i, unlimited) {
			return fault.At(path+".min", "must not be above max")
		}
	}
	return nil
}

func notNegative(path string, values ...float64) error {
	if len(values) > 0 && slices.Min(values) < 0 {
		return fault.At(path, "must not be negative")
	}
	return fault.Finite(path, values...)
}

func valueOr[T any](set *T, fallback T) T {
	if set == nil {
		return fallback
	}
	return *set
}
