#!/bin/sh
# A job that can be traced at any time, from any machine that shares your home folder:
#
#   sbatch --nodes 2 slurm_job.sh torchrun ... train.py
#   stepscope capture --slurm-job JOB_ID --output traces
#
# Each task gets a daemon of its own, so nothing has to be installed on the nodes.
exec srun stepscope daemon --listen 0.0.0.0 -- "$@"
