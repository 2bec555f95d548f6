#!/bin/sh
# Installs the packages of NVIDIA's that pyproject.toml names, for their headers, with pip.
set -eu
cd "$(dirname "$0")/.."

folder="$PWD/build/cuda-headers"
packages=$(grep -o 'nvidia-cuda-[a-z]*==[0-9.]*' pyproject.toml)
[ "$(cat "$folder/ready" 2>/dev/null)" = "$packages" ] && exit

echo "Installing NVIDIA's headers into $folder"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python=python3
if ! $python -m pip --version >/dev/null 2>&1; then # Debian has pip only in virtual environments.
  $python -m venv "$work/venv"
  python="$work/venv/bin/python"
fi
export PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
"$python" -m pip install --quiet --no-deps --only-binary :all: \
  --target "$work/packages" $packages
rm -rf "$folder/include"
mkdir -p "$folder"
mv "$work"/packages/nvidia/cu*/include "$folder"
echo "$packages" >"$folder/ready"
