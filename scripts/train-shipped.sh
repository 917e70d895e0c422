#!/usr/bin/env bash
# Trains the shipped student: train-shipped.sh DEMONSTRATIONS OUT [more options of `train`]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
demonstrations=$1 out=$2
shift 2

folders=() files=()
for task in soup_sauce cheese_butter stove drawer two_mugs mug_pudding soup_cheese two_pots; do
  folder=$demonstrations/libero_$task
  folders+=("$folder")
  files+=(--task "$folder/task.yaml" --labels "$folder/labels.csv")
done
exec "$root/.venv/bin/stageguard" train "${folders[@]}" "${files[@]}" --out "$out" \
  --robot "$root/config/libero_panda.robot.yaml" --vision-layers 2 --language-layers 2 \
  --views 5 --max-images 200000 --held-out 0.07 --tolerance-s 0.5 --learning-rate 1e-3 \
  --steps 3000 "$@"
