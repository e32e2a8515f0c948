title: "Gaps to the paper: one setting changed at a time"
draw: icl.papers.studies.gaps.gaps
all_runs: true
paper_table: 1   # The paper has DAGMM only there.
# Not our results: the authors' network and loss, with all repeats permuted, on our splits 0 to 19 of wine.
authors_network:
  f1: [100, 90, 70, 90, 90, 90, 80, 80, 90, 90, 90, 80, 90, 90, 100, 80, 80, 80, 80, 80]
  auc: [100.0, 99.66, 94.58, 98.98, 98.98, 99.49, 98.98, 98.64, 98.47, 99.83,
        99.66, 98.31, 98.98, 98.31, 100.0, 96.27, 97.8, 97.63, 97.12, 96.27]
runs:
  - &small {datasets: [wine, glass, vertebral], methods: [icl], seeds: 20}
  - {<<: *small, settings: {permute: all}}
  - {<<: *small, settings: {stop_loss: 0.01}}
  # The published default runs on wine are float32, which `auto` does not choose on every processor.
  - {<<: *small, datasets: [wine], settings: {stop_loss: 0.01, precision: float32}}
  - {<<: *small, datasets: [wine], settings: {permute: all, engine: plain}}
  - &large {datasets: [thyroid, cover], methods: [icl], seeds: 3}
  - {<<: *large, settings: {permute: all}}
  - {<<: *large, settings: {batch_size: 1000}}
  - &goad {datasets: [shuttle], methods: [goad_thyroid], seeds: 5}
  - {<<: *goad, settings: {scale: [none, minmax]}}
  - {<<: *goad, settings: {epochs: 0}}
  - &dagmm {datasets: [arrhythmia], methods: [dagmm], seeds: 3}
  - {<<: *dagmm, settings: {scale: [none, minmax]}}
  - {<<: *dagmm, settings: {epochs: [0, 1000]}}
