# One Slurm job per combination of a sweep, each with one GPU:
#   icl run -m dataset=wine,glass seeds=20 hydra/launcher=slurm hydra.launcher.partition=gpu
# For methods that use no GPU, add hydra.launcher.gpus_per_node=null.
defaults:
  - submitit_slurm

gpus_per_node: 1
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
array_parallelism: 64
# Near its time limit, or when preempted, a job requeues itself. It then skips the runs it has stored,
# and a long fit resumes from its checkpoint.
signal_delay_s: 120
max_num_timeout: 20
