#!/bin/bash
# A job that heals itself: when it diverges, hangs or is killed, it is requeued and starts again
# from the last good checkpoint. It is stopped instead when a restart would not help, when it makes
# no progress, or after three restarts. Submitted again by hand, it goes on from that checkpoint too.
#
#   EXP_DIR=exp sbatch --nodes=2 --ntasks-per-node=8 requeue.sbatch python train.py ...
#
# EXP_DIR is where the trainer saves, and must be this experiment's alone. RESUME_FLAG is how the
# trainer is given a checkpoint, such as --resume_from_checkpoint or --ckpt_path.
# With KEEP_DIR set, the good checkpoint is also copied there. NANWATCH_CONFIG names a --config file.
# For alerts, export NANWATCH_SLACK, NANWATCH_WEBHOOK or NANWATCH_EMAIL before sbatch.
#SBATCH --job-name=train
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu

exp=${EXP_DIR:-exp}
name=job-$SLURM_JOB_ID
kept=${KEEP_DIR:+$KEEP_DIR/$name}
jobs=$exp/.nanwatch-jobs
mkdir -p "$jobs" ${kept:+"$kept"}

# Earlier launches' output rules out a checkpoint that is finite but was saved too late. Each job
# leaves links to its own, since the next one has another id.
ln -sfn "$PWD/.nanwatch/$name/output" "$jobs/$name"
[[ -z $kept ]] || ln -sfn "$(realpath "$kept")" "$jobs/$name-kept"
earlier=()
for link in "$jobs"/*; do
  [[ ! -e $link ]] || earlier+=("$(realpath "$link")")
done

resume=()
if [[ -z $(ls "$exp") && ${#earlier[@]} -eq 0 ]]; then
  : # The first start.
elif checkpoint=$(nanwatch resume-from "$exp" "${earlier[@]}"); then
  resume=("${RESUME_FLAG:---resume}" "$checkpoint")
else
  # Status 2 means that there is no checkpoint at all.
  nanwatch scan --device cpu "$exp" >/dev/null 2>&1 && found=0 || found=$?
  if ((found != 2)); then
    echo "Not starting afresh over the checkpoints in $exp. Move them, or set EXP_DIR." >&2
    exit 1
  fi
fi

exec nanwatch run "$exp" --run "$name" --max-requeues 3 \
  --on-diverge requeue --on-stall requeue --on-crash requeue \
  ${kept:+--keep-dir "$kept"} ${NANWATCH_CONFIG:+--config "$NANWATCH_CONFIG"} \
  -- srun --label --kill-on-bad-exit "$@" "${resume[@]}"
