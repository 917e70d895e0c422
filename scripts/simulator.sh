#!/usr/bin/env bash
# Runs Python with the simulator, on one thread and with DDS confined to this machine.
root=$(cd "$(dirname "$0")/.." && pwd)
if [ ! -x "$root/.venv-sim/bin/python" ]; then
  echo "error: the simulator is not installed; run 'make simulator'" >&2
  exit 1
fi
export MUJOCO_GL="${MUJOCO_GL:-osmesa}" LP_NUM_THREADS=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# The ROS wheels set the path to their libraries only for the Python of their own venv.
LD_LIBRARY_PATH=$("$root/.venv/bin/python" -c 'import os; print(os.getenv("LD_LIBRARY_PATH", ""))')
export LD_LIBRARY_PATH
exec "$root/scripts/loopback.sh" "$root/.venv-sim/bin/python" "$@"
