title: "Figure 7: sensitivity to k, u, τ and r"
draw: icl.papers.studies.sensitivity.figure7
all_runs: true
runs:
  # null is the paper's rule, here 2. The default runs also give every smaller r.
  - datasets: [wine, glass, thyroid, letter]
    methods: [icl]
    settings: {k: [1, null, 3, 4, 5]}
    seeds: 10
  - datasets: [wine, glass, thyroid, letter]
    methods: [icl]
    settings: {u: [48, 100, 200, 400]}
    seeds: 10
  - datasets: [wine, glass, thyroid, letter]
    methods: [icl]
    settings: {tau: [0.001, 0.01, 0.1, 1.0]}
    seeds: 10
