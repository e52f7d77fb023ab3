#!/bin/bash
# A job that heals itself: when it diverges it is requeued, and starts again from the last good
# checkpoint. It is stopped instead when there is no such checkpoint, when it has died at the same
# step before, or after three restarts.
#
#   EXP_DIR=exp sbatch --nodes=2 --ntasks-per-node=8 requeue.sbatch python train.py ...
#
# EXP_DIR is where the trainer saves checkpoints. Change --resume below to your trainer's flag.
# With KEEP_DIR set, the good checkpoint is copied there, out of reach of the trainer's clean-up.
# For alerts, export NANWATCH_SLACK, NANWATCH_WEBHOOK or NANWATCH_ALERTMANAGER before sbatch.
#SBATCH --job-name=train
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu

exp=${EXP_DIR:-exp}
name=job-$SLURM_JOB_ID
kept=${KEEP_DIR:+$KEEP_DIR/$name}
mkdir -p "$exp" ${kept:+"$kept"}

# The earlier launches' output rules out a checkpoint that is finite but was saved too late.
resume=()
if ((${SLURM_RESTART_COUNT:-0} > 0)); then
  if checkpoint=$(nanwatch resume-from "$exp" ${kept:+"$kept"} ".nanwatch/$name/output"); then
    resume=(--resume "$checkpoint")
  elif [[ -n $(cd "$exp" && find -L . -type f -size +0 ! -path '*log*' -print -quit) ]]; then
    exit 1 # Starting afresh would overwrite whatever is there.
  fi
fi

exec nanwatch run "$exp" --run "$name" --on-diverge requeue --max-requeues 3 \
  ${kept:+--keep-dir "$kept"} -- srun --label "$@" "${resume[@]}"
