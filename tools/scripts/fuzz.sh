#!/usr/bin/env bash
# Runs libFuzzer on each parser, or on those named:  tools/scripts/fuzz.sh [--seconds=600] [PARSER...]
# The corpus, logs and findings stay in build-fuzz/PARSER, where a later run goes on.
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

seconds=600 folder=$root/build-fuzz
if [[ ${1:-} == --seconds=* ]]; then seconds=${1#*=} && shift; fi
install_build_packages "${test_packages[@]}" clang-19 libclang-rt-19-dev
# Debian's versions of LLVM's OpenMP exclude each other, so the one that is installed has to serve.
find_omp_header() { compgen -G '/usr/lib/llvm-*/lib/clang/*/include/omp.h'; }
find_omp_header >/dev/null || install_packages libomp-dev
header=$(find_omp_header)
build "$folder" fuzzers -DCMAKE_CXX_COMPILER=clang++-19 -DENGINEBENCH_TESTS=ON -DENGINEBENCH_FUZZ=ON \
  "-DOpenMP_CXX_FLAGS=-fopenmp -idirafter${header%/*}" -DOpenMP_CXX_LIB_NAMES=omp \
  "-DOpenMP_omp_LIBRARY=${header%%/clang/*}/libomp.so"
(($#)) || { cd "$folder/bin" && set -- fuzz_* && set -- "${@#fuzz_}"; }

fuzz() {
  local out=$folder/$1
  mkdir -p "$out/corpus"
  if TMPDIR=/dev/shm "$folder/bin/fuzz_$1" "-max_total_time=$seconds" -max_len=12000 -timeout=10 \
    -malloc_limit_mb=512 -close_fd_mask=3 "-artifact_prefix=$out/" "$out/corpus" >"$out/log" 2>&1; then
    echo "$1: $(tail -n 1 "$out/log")"
  else
    echo "$1: FAILED; see $out/log" && return 1
  fi
}
export -f fuzz
export folder seconds
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "$@" | xargs -n 1 -P "$(build_jobs)" bash -c 'fuzz "$0"'
