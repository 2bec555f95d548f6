#!/bin/sh
# run.sh PROGRAM check [TARGET...]    The kept inputs and a short round, the same each time.
# run.sh PROGRAM SECONDS [TARGET...]  A long round, whose corpus stays beside the program.
set -eu

program=$1 length=$2
shift 2
[ $# -gt 0 ] || set -- trace digest kineto dyno ring nsight snapshot rocprof dump archive history parts replay
kept=$(dirname "$0")/regressions
work=$(dirname "$program")/$([ "$length" = check ] && echo check || echo corpus)
[ "$length" != check ] || rm -rf "$work"
export UBSAN_OPTIONS=print_stacktrace=1

for target; do
  case $target in
    trace) bytes=12000 runs=500 ;;
    snapshot) bytes=4000 runs=500 ;;
    nsight) bytes=12000 runs=300 ;;
    digest) bytes=8000 runs=2000 ;;
    replay) bytes=12000 runs=200 ;;
    archive | history | parts) bytes=8000 runs=300 ;;
    *) bytes=4000 runs=3000 ;;
  esac
  budget="-max_total_time=$length"
  [ "$length" != check ] || budget="-seed=1 -runs=$runs -verbosity=0"
  mkdir -p "$work/$target"
  [ ! -d "$kept/$target" ] || cp "$kept/$target"/* "$work/$target"
  echo "Fuzzing $target"
  # The entropic schedule's bookkeeping would take most of the time in a program this large.
  "$program" --target="$target" --write-seeds="$work/$target" $budget -max_len=$bytes -timeout=20 \
    -entropic=0 -reload=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$work/$target-" "$work/$target"
done
