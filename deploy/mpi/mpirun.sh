#!/bin/bash
# Trains under Open MPI and nanwatch, and stops the job once it has diverged for certain.
#
#   ./mpirun.sh -np 8 --hostfile hosts python train.py ...
#
# For alerts, export NANWATCH_SLACK, NANWATCH_WEBHOOK or NANWATCH_ALERTMANAGER.
set -eu

# --tag-output puts the rank on each line. Ranks on other hosts see only the variables named by -x,
# and without this one Python would hold its lines back.
exec nanwatch run --on-diverge stop -- mpirun --tag-output -x PYTHONUNBUFFERED "$@"
