#!/usr/bin/env bash
# Builds for another CPU, and under QEMU runs the backends' tests, but for the long ones, and a
# short training. It needs Debian.
#   tools/scripts/cross_check.sh arm|power [CTEST_OPTIONS]
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

case ${1:-} in
  # A Raspberry Pi 4's core, with nothing beyond Armv8.0.
  arm) processor=aarch64 architecture=arm64 triplet=aarch64-linux-gnu core=cortex-a72 ;;
  power) processor=ppc64le architecture=ppc64el triplet=powerpc64le-linux-gnu core=power9 ;;
  *) echo "usage: $0 arm|power [CTEST_OPTIONS]" >&2 && exit 2 ;;
esac
shift
folder=$root/build-$processor
sysroot=$folder/sysroot
install_packages cmake ninja-build "g++-$triplet" mmdebstrap qemu-user dataset-fashion-mnist

# Unpacked beside the build, so that this host's own packages stay as they are.
if [[ ! -d $sysroot ]]; then
  mkdir -p "$folder" && rm -rf "$sysroot.part"
  # shellcheck source=/dev/null
  mmdebstrap --variant=extract "--architectures=$architecture" --skip=check/qemu \
    "--include=libc6-dev libstdc++6 libgomp1 ${test_libraries[*]} ${libraries[*]}" \
    "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$sysroot.part"
  # An absolute link would lead out to this host's file.
  find "$sysroot.part" -type l -lname '/*' -printf '%p %l\n' | while read -r link target; do
    ln -sfnr "$sysroot.part$target" "$link"
  done
  mv "$sysroot.part" "$sysroot"
fi

build "$folder" backend_tests "--toolchain=$root/cmake/cross-toolchain.cmake" \
  "-DCMAKE_SYSTEM_PROCESSOR=$processor" "-DCROSS_TRIPLET=$triplet" "-DCROSS_CORE=$core" \
  "-DCMAKE_SYSROOT=$sysroot" -DENGINEBENCH_TESTS=ON -DENGINEBENCH_WERROR=ON -DENGINEBENCH_CUDA=OFF
ctest --test-dir "$folder" --output-on-failure --no-tests=error --parallel "$(build_jobs)" \
  -L backend_tests -E "$(long_tests 'ci|release')|^Model/AnyOrderOf" "$@"

program=("qemu-$processor" -cpu "$core" -L "$sysroot" "$folder/bin/enginebench")
"${program[@]}" --device=cpu --num_batches=20 --num_warmup_batches=0 --batch_size=32 \
  --data_dir=/usr/share/datasets/fashion-mnist
