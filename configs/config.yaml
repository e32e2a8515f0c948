# icl run dataset=thyroid method=icl seeds=5 method.k=1
defaults:
  - _self_
  - dataset: wine
  - method: icl
  - protocol: paper
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seeds: 1        # N runs seeds 0 to N-1; a list such as [5,6] runs just those
measures: []    # extra results, by their names in measure/
device: null    # auto, cpu or cuda, for the methods that take one
workers: null   # processes; null is one per core

hydra:
  job:
    name: icl
    chdir: false
  output_subdir: null
  sweep:
    # Only the launchers' logs go here. The records go to ICL_RESULTS_DIR.
    dir: ${oc.env:ICL_RESULTS_DIR}/sweeps/${now:%Y-%m-%d_%H-%M-%S-%f}
    subdir: .
