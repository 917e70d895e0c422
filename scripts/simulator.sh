#!/usr/bin/env bash
# Runs Python with the simulator, on one thread and with DDS confined to this machine.
root=$(cd "$(dirname "$0")/.." && pwd)
export MUJOCO_GL="${MUJOCO_GL:-osmesa}" LP_NUM_THREADS=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
exec "$root/scripts/loopback.sh" "$root/.venv-sim/bin/python" "$@"
