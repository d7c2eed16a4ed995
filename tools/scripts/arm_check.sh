#!/usr/bin/env bash
# Builds for 64-bit Arm, and under qemu-aarch64 runs the backends' tests and a short training.
# It needs Debian. Arguments go to CTest.
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

folder=$root/build-aarch64
sysroot=$folder/sysroot
install_packages cmake ninja-build g++-aarch64-linux-gnu mmdebstrap qemu-user dataset-fashion-mnist

# Unpacked beside the build, so that this host's own packages stay as they are.
if [[ ! -d $sysroot ]]; then
  mkdir -p "$folder" && rm -rf "$sysroot.part"
  # shellcheck source=/dev/null
  mmdebstrap --variant=extract --architectures=arm64 --skip=check/qemu \
    "--include=libc6-dev libstdc++6 libgomp1 ${test_libraries[*]} ${libraries[*]}" \
    "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$sysroot.part"
  # An absolute link would lead out to this host's file.
  find "$sysroot.part" -type l -lname '/*' -printf '%p %l\n' | while read -r link target; do
    ln -sfnr "$sysroot.part$target" "$link"
  done
  mv "$sysroot.part" "$sysroot"
fi

build "$folder" backend_tests "--toolchain=$root/cmake/aarch64-toolchain.cmake" \
  "-DCMAKE_SYSROOT=$sysroot" -DENGINEBENCH_TESTS=ON -DENGINEBENCH_WERROR=ON -DENGINEBENCH_CUDA=OFF
ctest --test-dir "$folder" --output-on-failure --no-tests=error --parallel "$(build_jobs)" \
  -L backend_tests "$@"

qemu-aarch64 -cpu cortex-a72 -L "$sysroot" "$folder/bin/enginebench" --device=cpu --num_batches=20 \
  --num_warmup_batches=0 --batch_size=32 --data_dir=/usr/share/datasets/fashion-mnist
