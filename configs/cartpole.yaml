# A nonlinear cart-pole with one tick of delay and noisy sensors. The first gain
# keeps the pole up, but poorly; the learner finds the lags that it needs.
name: cartpole
tick: 20ms
states:
  - {name: position, unit: m, tolerance: 0.1, trip: [-2.4, 2.4]}
  - {name: speed, unit: m/s, tolerance: 0.5}
  - {name: angle, unit: rad, tolerance: 0.05, trip: [-0.7, 0.7]}
  - {name: rate, unit: rad/s, tolerance: 0.5}
inputs:
  - {name: force, unit: N, min: -20, max: 20, safe: 0}
initial_gain: [[-0.3, -0.6, -16, -2.5]]
learner:
  exploration: 0.5
plant:
  model: cartpole
  delay: 1
  sensor_noise: [0.001, 0.005, 0.001, 0.005]
