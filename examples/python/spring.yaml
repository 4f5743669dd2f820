# The loop for plant.py. The spring is stable by itself, so it needs no first gain.
name: spring
broker: tcp://127.0.0.1:1883
tick: 10ms
states:
  - {name: position, unit: m, tolerance: 0.05}
  - {name: speed, unit: m/s, tolerance: 2}
inputs:
  - {name: force, unit: N, min: -20, max: 20, safe: 0}
