# The example of Cui, Başar and Jiang (equation 29): three states, three inputs, and γ = 5.
name: cui
tick: 10ms
states: 3
inputs: 3
cost:
  Q: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
  R: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
initial_gain: [[-0.08, 0.35, 0.62], [-0.21, 0.19, 0.32], [-0.06, 0.10, 0.41]]
learner:
  method: leqg
  gamma: 5
  D: [[0.5, 0, 0], [0, 0.2, 0], [0, 0, 0.2]]
  exploration: 1
plant:
  A: [[1, 0, -5], [-1, 1, 0], [0, 0, 1]]
  B: [[1, -10, 0], [0, 3, 1], [-1, 0, 2]]
  D: [[0.5, 0, 0], [0, 0.2, 0], [0, 0, 0.2]]
