title: "Figure 6: convergence on uniform noise"
draw: icl.papers.studies.convergence.figure6
all_runs: true
runs:
  - datasets: [synthetic_uniform_6, synthetic_uniform_15, synthetic_uniform_30]
    methods: [icl]
    settings: {repeats: [1], stop_loss: [0.0], max_epochs: [300], first_activation: [tanh, leaky_relu]}
    measures: [loss_curve]
    seeds: 10
