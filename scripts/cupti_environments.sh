#!/bin/sh
# Installs NVIDIA's headers and CUPTI for the oldest and the newest CUDA that the GPU source
# decodes, into build/cuda-12 and build/cuda-13. Their dependencies are large and not needed.
set -eu
cd "$(dirname "$0")/.."

install() {
  prefix="$PWD/build/cuda-$1"
  shift
  [ -e "$prefix/ready" ] && return
  if ! command -v micromamba >/dev/null; then
    echo "The integration tests install CUPTI with micromamba. Put it on PATH first." >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    --no-deps "$@" >/dev/null
  touch "$prefix/ready"
}

platform=linux-64
[ "$(uname -m)" = aarch64 ] && platform=linux-aarch64

# Before CUDA 12.2, the crt headers came with the compiler.
install 12 cuda-cupti=12.1 cuda-cupti-dev=12.1 "cuda-cudart-dev_$platform=12.1" \
  "cuda-nvcc-dev_$platform=12.1"
install 13 cuda-cupti-dev=13.2 "cuda-cudart-dev_$platform=13.2" "cuda-crt-dev_$platform=13.2"
