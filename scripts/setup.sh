#!/bin/sh
# Installs the system packages that are missing for a purpose.
set -eu

case "$1" in
  build) packages="g++ cmake ninja-build libisal-dev libzstd-dev libcli11-dev libfmt-dev
                   nlohmann-json3-dev libgtest-dev libgmock-dev libboost-dev
                   libarchive-dev libssl-dev libsqlite3-dev python3-dev python3-venv"
         # Node from elsewhere serves as well, and Debian's npm would remove it.
         command -v npm >/dev/null || packages="$packages nodejs npm" ;;
  browser) packages="chromium"
           # Ubuntu has Firefox only as a snap, and its test is skipped there.
           ! grep -qsx ID=debian /etc/os-release || packages="$packages firefox-esr" ;;
  test) packages="python3 python3-venv python3-dev" ;;
  package) packages="dpkg-dev file" ;;
  integration) packages="chromium dpkg-dev file" ;;
  sanitize) packages="clang libclang-rt-dev llvm" ;; # llvm names the frames in a report.
  lint) packages="clang-format clang-22 clang-tidy-22" ;; # It skips system headers, which halves its time.
  bench) packages="isal gzip time" ;;
  shells) packages="zsh fish" ;; # Their completion is tested where they are installed.
  *) echo "usage: $0 build|test|browser|package|integration|sanitize|lint|bench|shells" >&2; exit 2 ;;
esac

# The environment from environment.yml has everything already.
if [ -n "${CONDA_PREFIX:-}" ] && [ -e "$CONDA_PREFIX/include/isa-l.h" ]; then exit 0; fi

if ! command -v apt-get >/dev/null; then
  echo "Not a Debian or Ubuntu system: using the libraries that are installed." >&2
  exit 0
fi

missing=""
for package in $packages; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=""
if [ "$(id -u)" != 0 ]; then
  if ! command -v sudo >/dev/null; then
    echo "These packages are missing, and installing them needs root:$missing" >&2
    echo "Without root: micromamba create -f environment.yml && micromamba activate stepscope" >&2
    exit 1
  fi
  as_root=sudo
fi
echo "Installing:$missing"
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
