#!/usr/bin/env bash
# Creates .venv-lerobot. LeRobot needs Python 3.12, and PyPI's torchvision needs gigabytes of CUDA,
# so Python and PyTorch come from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."

command -v micromamba >/dev/null ||
  { echo "The LeRobot tests need micromamba: https://mamba.readthedocs.io" >&2; exit 1; }
echo "Installing LeRobot"
rm -rf .venv-lerobot
micromamba create --yes --quiet --no-pyc --prefix "$PWD/.venv-lerobot" \
  --override-channels --channel conda-forge \
  python=3.12 'pytorch=2.13.0=cpu_generic*' 'torchvision=0.28.0=cpu*' uv
.venv-lerobot/bin/uv pip install --quiet --python .venv-lerobot/bin/python \
  --requirement pyproject.toml --extra cpu --requirement requirements/lerobot.txt
