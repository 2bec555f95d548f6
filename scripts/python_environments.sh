#!/bin/sh
# Installs every Python that the sampler's tests try, into build/python-*. It reads all but the
# last, which is free-threaded.
set -eu
cd "$(dirname "$0")/.."

for version in 3.10 3.11 3.12 3.13 3.14 3.14t; do
  prefix="$PWD/build/python-$version"
  [ -e "$prefix/ready" ] && continue
  if ! command -v micromamba >/dev/null; then
    echo "The integration tests install Pythons with micromamba. Put it on PATH first." >&2
    exit 1
  fi
  case $version in
    *t) package="python-freethreading=${version%t}" ;;
    *) package="python=$version" ;;
  esac
  rm -rf "$prefix"
  # Without pip and byte code, it takes a few seconds.
  MAMBA_ADD_PIP_AS_PYTHON_DEPENDENCY=false micromamba create --yes --no-pyc \
    --prefix "$prefix" --override-channels --channel conda-forge "$package" >/dev/null
  touch "$prefix/ready"
done
