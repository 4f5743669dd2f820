# The quadruple tank: two pumps hold two levels, and two more tanks are not measured.
# There is no first gain, so the loop begins by probing about the nominal voltages.
name: tanks
tick: 5s
states:
  - {name: level1, unit: cm, setpoint: 14, tolerance: 0.3, valid: [-1, 25], band: [5, 19]}
  - {name: level2, unit: cm, setpoint: 11.5, tolerance: 0.3, valid: [-1, 25], band: [5, 19]}
inputs:
  - {name: pump1, unit: V, min: 0, max: 10, safe: 0, nominal: 3, exploration: 0.4}
  - {name: pump2, unit: V, min: 0, max: 10, safe: 0, nominal: 3, exploration: 0.4}
plant:
  model: tanks
  sensor_noise: 0.03
