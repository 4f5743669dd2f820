# The marginally unstable graph Laplacian of Dean, Mania, Matni, Recht and Tu.
name: laplacian
tick: 10ms
states: 3
inputs: 3
cost:
  Q: [[10, 0, 0], [0, 10, 0], [0, 0, 10]]
  R: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
initial_gain: # the LQR gain for Q = 0.001 I
  - [0.04373095, 0.01250864, 0.00126936]
  - [0.01250864, 0.04500031, 0.01250864]
  - [0.00126936, 0.01250864, 0.04373095]
learner:
  method: idce
  exploration: 1
plant:
  A: [[1.01, 0.01, 0], [0.01, 1.01, 0.01], [0, 0.01, 1.01]]
  B: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
  D: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
