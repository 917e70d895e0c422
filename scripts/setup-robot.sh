#!/usr/bin/env bash
# Creates .venv-humble or .venv-jazzy: a workspace on a stand-in for that distribution's Python,
# into which StageGuard is installed by the commands of docs/install.md.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

ROS_DISTRO=${1:-}
case $ROS_DISTRO in
  humble) system=(python=3.10 pyyaml=5.4.1) ;;  # PyPI has no build of it for that Python.
  jazzy) system=(python=3.12) ;;
  *) echo "Usage: $0 humble|jazzy" >&2; exit 2 ;;
esac
command -v micromamba >/dev/null ||
  { echo "These tests need micromamba: https://mamba.readthedocs.io" >&2; exit 1; }
echo "Installing StageGuard as on $ROS_DISTRO"
unset PYTHONPATH
rm -rf "$root/.venv-$ROS_DISTRO"
mkdir -p "$root/.venv-$ROS_DISTRO/src/stageguard_ros"
cd "$root/.venv-$ROS_DISTRO"

stock=$root/requirements/$ROS_DISTRO.txt
micromamba create --yes --quiet --no-pyc --prefix "$PWD/system" \
  --override-channels --channel conda-forge "${system[@]}" uv
system/bin/uv pip install --quiet --python system/bin/python3 --requirement "$stock"
tar --create --directory "$root" --anchored --exclude './.*' --exclude './*.egg-info' \
  --exclude=./{build,install,log,out,test} . | tar --extract --directory src/stageguard_ros

system/bin/python3 -m venv --system-site-packages --without-pip .venv
# Ubuntu gives a new venv the system's own versions, where conda-forge would give later ones.
system/bin/uv pip install --quiet --python .venv/bin/python --constraint "$stock" pip setuptools
export PIP_QUIET=1 PIP_NO_COMPILE=0  # pip reads the second as "compile: no".
.venv/bin/pip install --upgrade pip
.venv/bin/pip install "./src/stageguard_ros[cpu,$ROS_DISTRO]"
rm -rf src  # So that nothing can be found in it.

.venv/bin/pip install --constraint "$root/requirements/dev.txt" hypothesis psutil pytest
