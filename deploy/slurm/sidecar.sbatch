#!/bin/bash
# Runs nanwatch as a step of its own, which reads the job's output file and never touches the
# training command. It cancels the job once that has diverged for certain.
#
#   sbatch --nodes=2 --ntasks-per-node=8 sidecar.sbatch python train.py ...
#
# EXP_DIR is where the trainer puts its checkpoints and metric files.
# For alerts, export NANWATCH_SLACK, NANWATCH_WEBHOOK or NANWATCH_EMAIL before sbatch.
#SBATCH --job-name=train
set -u

# --overlap shares the job's CPUs and memory instead of taking them from the training step.
srun --overlap --nodes=1 --ntasks=1 --gres=none --job-name="nanwatch-$SLURM_JOB_ID" \
  --output="nanwatch-%j.out" --open-mode=append \
  nanwatch watch --job "$SLURM_JOB_ID" "${EXP_DIR:-exp}" --on-diverge stop &
sidecar=$!

srun --label "$@"
status=$?

# Let the sidecar read the last lines and send what it has. Killing its srun would give it no time.
step=$(squeue --noheader --steps --jobs="$SLURM_JOB_ID" --format="%i %j" |
  awk -v name="nanwatch-$SLURM_JOB_ID" '$2 == name { print $1 }')
if [[ -n $step ]] && scancel --signal=TERM "$step"; then
  wait "$sidecar"
else
  kill "$sidecar"
fi
exit "$status"
