#!/bin/sh
# Installs the oldest and the newest PyTorch that the integration tests try, into build/torch-*.
# They come from conda-forge, whose CPU builds are a tenth of the size of PyPI's. With --pip, it
# installs PyPI's instead, into build/torch-pip-*.
set -eu
cd "$(dirname "$0")/.."

if [ "${1:-}" = --pip ]; then
  for release in oldest:torch==2.4.0 newest:torch; do
    prefix="build/torch-pip-${release%%:*}"
    python3 -m venv "$prefix"
    "$prefix/bin/pip" install --quiet --no-compile --no-cache-dir --upgrade "${release#*:}" numpy
  done
  exit
fi

# The oldest gets the Python that the module was built for. The newest needs a floor, or the solver
# prefers a newer Python.
python=$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')

for release in "oldest:pytorch-cpu=2.4 python=$python" "newest:pytorch-cpu>=2.14"; do
  prefix="$PWD/build/torch-${release%%:*}"
  [ "$(cat "$prefix/ready" 2>/dev/null)" = "$release" ] && continue
  if ! command -v micromamba >/dev/null; then
    echo "The integration tests install PyTorch with micromamba. Put it on PATH first." >&2
    exit 1
  fi
  rm -rf "$prefix"
  micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
    ${release#*:} numpy >/dev/null
  echo "$release" >"$prefix/ready"
done

# For real Hugging Face jobs. These come from PyPI, since conda-forge's bring Arrow and pandas.
newest=build/torch-newest
if [ ! -e "$newest/ready-transformers" ]; then
  "$newest/bin/python" -m pip install --quiet --root-user-action ignore transformers accelerate
  touch "$newest/ready-transformers"
fi
