# The loop of `gainlab demo`: Bernat's plant at α = 0.6, which is unstable by
# itself, under a first gain that costs nine times the optimum.
name: demo
tick: 5ms
states:
  - {name: x1}
  - {name: x2, setpoint: 0, integral: false} # gives the page a set-point to move
inputs: 1
cost: {Q: [[1, 0], [0, 1]], R: [[1]]}
initial_gain: [[4.0, -1.134]]
learner:
  exploration: 0.4
plant:
  A: [[1.6, 0], [0, 1]]
  B: [[1], [1]]
  D: [[0.4, 0], [0, 0.4]]
