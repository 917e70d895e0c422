#!/usr/bin/env bash
# Creates .venv-sim. LIBERO needs NumPy 1 and an old MuJoCo, so they go there, in front of .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

[ -x .venv-sim/bin/python ] || .venv/bin/python -m venv .venv-sim
packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }
echo "import site; site.addsitedir('$(packages .venv)')" >"$(packages .venv-sim)/stageguard.pth"
echo "Installing the simulator; the first time takes a few minutes" >&2
.venv-sim/bin/python -m pip install --requirement requirements/simulation.txt >.venv-sim/pip.log 2>&1 ||
  { tail -n 40 .venv-sim/pip.log; exit 1; }

if [ "${MUJOCO_GL:-osmesa}" = osmesa ] && ! /sbin/ldconfig -p | grep OSMesa >/dev/null; then
  echo "The simulator cannot render. Run 'apt-get install libosmesa6', or set MUJOCO_GL=egl." >&2
  exit 1
fi
