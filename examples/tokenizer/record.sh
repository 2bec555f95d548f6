#!/bin/sh
# Records before/ and after/ anew. It needs stepscope, and a python with PyTorch, on the PATH.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

stepscope record --output "$work/before" -- python train.py
stepscope record --output "$work/after" -- python train.py --cached

# Only the traces are kept, and without this host's name.
for run in before after; do
  mkdir -p $run
  gzip -dc "$work/$run"/*.pt.trace.json.gz | sed 's/"host_name": *"[^"]*"/"host_name": "example"/' |
    gzip -9n >$run/train.pt.trace.json.gz
done
