#!/bin/sh
# Installs what the tests of the GPU source need: the newest headers, and into build/cuda-12 the
# oldest CUPTI that it decodes, without its dependencies, which are large and not needed.
set -eu
cd "$(dirname "$0")/.."

scripts/cuda_headers.sh

prefix="$PWD/build/cuda-12"
[ -e "$prefix/ready" ] && exit
if ! command -v micromamba >/dev/null; then
  echo "The integration tests install CUPTI with micromamba. Put it on PATH first." >&2
  exit 1
fi
platform=linux-64
[ "$(uname -m)" = aarch64 ] && platform=linux-aarch64

# Before CUDA 12.2, the crt headers came with the compiler.
micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
  --no-deps cuda-cupti=12.1 cuda-cupti-dev=12.1 "cuda-cudart-dev_$platform=12.1" \
  "cuda-nvcc-dev_$platform=12.1" >/dev/null
touch "$prefix/ready"
