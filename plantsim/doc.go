// Package plantsim stands in for hardware: a plant (linear, heater, cart-pole
// or quadruple tank) and what the world does to it.
//
// A command passes through these stages, in this order:
//
//	hold and time-out → saturation → (echo) → delay → faults → strength, load → units → model
//	model → units → (truth) → sensor noise → rounding → sensor faults
//
// The package does no I/O, reads no clock and starts no goroutines. The same
// config and seed give the same run. A Plant is not safe for concurrent use.
package plantsim
