#!/bin/bash
# Trains under nanwatch, and stops the job once it has diverged for certain.
#
#   EXP_DIR=exp sbatch --nodes=2 --ntasks-per-node=8 wrapper.sbatch python train.py ...
#
# EXP_DIR is where the trainer puts its checkpoints and metric files.
# For alerts, export NANWATCH_SLACK, NANWATCH_WEBHOOK or NANWATCH_EMAIL before sbatch.
#SBATCH --job-name=train
set -eu

# exec makes nanwatch the batch shell, so that it gets what --signal=B:... sends and passes it on.
# Without --on-diverge it only watches and alerts.
exec nanwatch run "${EXP_DIR:-exp}" --on-diverge stop -- srun --label "$@"
