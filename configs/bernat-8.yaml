# Bernat's plant (equation 1) at α = 8: violently unstable.
# The first gain costs about ten times the optimum.
name: bernat-8
tick: 10ms
states: 2
inputs: 1
cost: {Q: [[1, 0], [0, 1]], R: [[1]]}
initial_gain: [[10.314, -0.07]]
learner:
  method: idce
  exploration: 0.4
plant:
  A: [[9, 0], [0, 1]]
  B: [[1], [1]]
  D: [[0.4, 0], [0, 0.4]]
