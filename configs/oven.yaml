# An existing device with its own topics: no model, first gain or γ is given.
name: oven
broker: tcp://127.0.0.1:1883
tick: 5s
states:
  - {name: temp, topic: tele/oven/SENSOR, path: Probe.Temperature, setpoint: 45, tolerance: 1, valid: [-20, 150]}
inputs:
  - {name: heat, topic: cmnd/oven/Dimmer, min: 0, max: 100, safe: 0, decimals: 0}
plant: # the stand-in that gainlab simulates
  model: heater
