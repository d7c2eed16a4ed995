#!/usr/bin/env bash
# Runs each test of a GoogleTest program in a process of its own, one for each core at a time, so
# that a crash or a hang costs only that test. No test gets more than half of the time.
#   tools/scripts/each_gtest.sh PROGRAM FILTER SECONDS LOG_FOLDER
set -uo pipefail
if (($# != 4)); then
  echo "usage: $0 PROGRAM FILTER SECONDS LOG_FOLDER" >&2
  exit 2
fi
program=$1 filter=$2 seconds=$3 logs=$4
mkdir -p "$logs" || exit 2

run_test() {
  local name=$1 log=$logs/${1//\//_}.log limit=$((seconds - SECONDS))
  ((limit <= seconds / 2)) || limit=$((seconds / 2))
  ((limit > 0)) || { echo "not run: $name" && return; }
  timeout --kill-after=1 "$limit" "$program" "--gtest_filter=$name" >"$log" 2>&1 </dev/null &
  trap 'kill $!' TERM # timeout has left this process group
  wait $! 2>/dev/null
  case $? in
    0) if grep -q '^\[  SKIPPED \]' "$log"; then echo "skipped: $name"; else echo "passed: $name"; fi ;;
    124 | 137) echo "out of time: $name" ;;
    *) echo "failed: $name" ;;
  esac
}

mapfile -t names < <("$program" --gtest_list_tests "--gtest_filter=$filter" |
  awk '/^[^ ]+\.( |$)/ { suite = $1 } /^  / { print suite $1 }')
# Each takes a GiB or two of the GPU's memory.
at_once=${ENGINEBENCH_TEST_JOBS:-$(nproc)} running=0
((at_once <= 16)) || at_once=16
{
  for name in "${names[@]}"; do
    ((running++ < at_once)) || wait -n
    run_test "$name" &
  done
  wait
} | tee "$logs/outcomes.txt"

count() { grep -cE "^($1): " "$logs/outcomes.txt"; }
passed=$(count passed) skipped=$(count skipped)
echo "$passed passed, $skipped skipped and $((${#names[@]} - passed - skipped)) did not pass"
((passed > 0 && passed + skipped == ${#names[@]}))
