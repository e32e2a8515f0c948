# icl run dataset=thyroid method=icl seeds=5 method.k=1
defaults:
  - _self_
  # Optional, because the catalogue's datasets need no file.
  - optional dataset: wine
  - method: icl
  - protocol: paper
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seeds: 1        # N runs seeds 0 to N-1; [5,6], or 5,6 with -m, runs just those
measures: []    # extra results, by their names in measure/
device: null    # auto, cpu or cuda, for the methods that take one
workers: null   # processes; null is one per core

dataset:
  name: ${hydra.runtime.choices.dataset}

hydra:
  job:
    name: icl
    chdir: false
  output_subdir: null
  sweeper:
    params: {}
  # The results folder, without and with -m.
  run:
    dir: ${oc.env:ICL_RESULTS_DIR}
  sweep:
    dir: ${oc.env:ICL_RESULTS_DIR}
