# Internal Contrastive Learning as in the paper. null selects the paper's rule; see help(icl.ICL).
_target_: icl.model.estimator.ICL
_label_: ICL
_cost_: {per_window_step: 1.5e-5}
k: null
u: 200
tau: 0.01
repeats: null
batch_size: 3000
max_epochs: 2000
device: auto
precision: auto
stop_loss: null
permute: after_first
first_activation: tanh
normalisation: both
hidden_layers: 2
negatives: windows
engine: auto
n_jobs: null
