#!/usr/bin/env bash
# The checks that are too long for CI. Run all of them before a release, or name some:
#   tools/scripts/release_check.sh [CHECK...]
# shellcheck disable=SC2317 # the checks are called by name
set -uo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
cd "$root" || exit

checks=(tests sanitizers lint browser python pytorch onnx other_versions other_systems arm power fuzz packages)

check_tests() { ENGINEBENCH_CMAKE_OPTIONS=-DENGINEBENCH_WERROR=ON tools/test.sh --all; }
check_sanitizers() {
  job_megabytes=2500
  ENGINEBENCH_CMAKE_OPTIONS=-DENGINEBENCH_SANITIZE=ON build_and_test "$root/build-sanitized"
}
check_lint() {
  install_build_packages "${test_packages[@]}"
  build "$root/build" enginebench -DENGINEBENCH_TESTS=ON
  tools/scripts/lint.sh --thorough
}
check_browser() { tools/scripts/browser_check.sh; }
check_python() { tools/scripts/python_check.sh --all; }
check_pytorch() {
  tools/peers/run.sh agreement && tools/peers/run.sh library_agreement && tools/peers/run.sh pretrained
}
check_onnx() {
  tools/scripts/onnx_nodes.sh && tools/peers/run.sh onnx_agreement && tools/peers/run.sh onnx_export
}
check_other_versions() { tools/scripts/other_versions.sh; }
check_other_systems() { tools/scripts/other_systems.sh; }
check_arm() { tools/scripts/cross_check.sh arm; }
check_power() { tools/scripts/cross_check.sh power; }
check_fuzz() { tools/scripts/fuzz.sh --seconds=60; }
check_packages() { tools/bundle.sh && tools/package.sh; }

for name in "$@"; do
  if [[ " ${checks[*]} " != *" $name "* ]]; then
    echo "$0: there is no check '$name'; choose from ${checks[*]}" >&2
    exit 2
  fi
done
(($# == 0)) || checks=("$@")

rows=() failed=0
for name in "${checks[@]}"; do
  echo "== $name"
  start=$SECONDS outcome=passed
  # Not the condition of an `if`, where the shell would ignore -e.
  (
    set -e
    "check_$name"
  )
  status=$?
  ((status == 0)) || outcome=FAILED failed=$((failed + 1))
  rows+=("$(printf '%-16s %-7s %6d s' "$name" "$outcome" $((SECONDS - start)))")
done
printf '%s\n' "" "${rows[@]}" "$((${#checks[@]} - failed)) passed, $failed failed"
((failed == 0))
