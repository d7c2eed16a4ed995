#!/usr/bin/env bash
# Tests with Clang, fmt 12 and oneDNN 3, and plans for the older cards with CUDA 12. All come from
# conda-forge.  tools/scripts/other_versions.sh [--without_cuda]
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

if ! command -v micromamba >/dev/null; then
  echo "This needs micromamba on the PATH: https://mamba.readthedocs.io" >&2
  exit 3
fi
options=(-DENGINEBENCH_WERROR=ON -DCMAKE_UNITY_BUILD=ON)

echo "== Clang, fmt 12 and oneDNN 3"
# Outside the checkout, or an installed program would not be told where these libraries are.
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/enginebench/newest
[[ -e $prefix/lib/libdnnl.so ]] ||
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge clang-22=22.1.0 \
    llvm-openmp fmt=12 'onednn=3.*=omp*'
# This oneDNN needs the prefix's newer libstdc++, and so do the programs that the tests link to ours.
CXX=$prefix/bin/clang++-22 LDFLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib" \
  ENGINEBENCH_CMAKE_OPTIONS="${options[*]} \
  -DONEDNN_ROOT=$prefix -Dfmt_ROOT=$prefix -DENGINEBENCH_CUDA=OFF" \
  build_and_test "$root/build-newest" -E "$(long_tests 'ci|release')"
[[ ${1:-} != --without_cuda ]] || exit 0

echo "== CUDA 12, from compute capability 5.0 on"
prefix=$root/build/cuda12
[[ -e $prefix/lib/libnccl.so.2 ]] ||
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge cuda-version=12.9 \
    cuda-nvcc-tools cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static libcublas-dev cudnn=9.10 nccl
build "$root/build-cuda12" plan_tests "${options[@]}" -DENGINEBENCH_TESTS=ON "-DCUDA_ROOT=$prefix"
ctest --test-dir "$root/build-cuda12" --output-on-failure --no-tests=error -j "$(nproc)" \
  -R '^On/CudnnPlans.*/(GTX|V100|RTX2080Ti)'
# With or without a GPU, only a plug-in that has loaded can say one of these.
{ CUDA_VISIBLE_DEVICES=-1 "$root/build-cuda12/bin/enginebench" --device=gpu 2>&1 || true; } |
  grep -E 'usable: (there is no NVIDIA driver|CUDA_VISIBLE_DEVICES)'
