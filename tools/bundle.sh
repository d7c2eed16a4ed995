#!/usr/bin/env bash
# Packs the program, its plug-ins, the GPU tests and tools/gpu_check.sh into one archive that runs
# from any folder:  tools/bundle.sh [FILE.tar.gz]
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/scripts/setup.sh"
# shellcheck source=tools/scripts/licenses.sh
source "$root/tools/scripts/licenses.sh"

archive=$(realpath "${1:-$root/build/enginebench-bundle.tar.gz}")
most_bytes=$((40 << 20))
install_build_packages "${test_packages[@]}" patchelf
build "$root/build" bundle_contents -DENGINEBENCH_TESTS=ON

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
top=$staging/enginebench
mkdir -p "$top"/{bin,libexec,lib/enginebench,lib/glibc,tools/{peers,scripts},share/fashion-mnist}
cp "$root/build/bin/enginebench" "$top/libexec"
if [[ -e $root/build/lib/enginebench/libenginebench_cuda.so ]]; then
  cp "$root"/build/bin/{gpu_tests,cudnn_properties} "$top/libexec"
  cp "$root"/build/lib/enginebench/libenginebench_cuda.so "$top/lib/enginebench"
else
  echo "The CUDA plug-in was not built, so this bundle is for the CPU alone" >&2
fi
cp "$root/tools/gpu_check.sh" "$top/tools"
cp "$root/tools/scripts/each_gtest.sh" "$top/tools/scripts"
cp "$root"/tools/peers/*.py "$top/tools/peers"

# The test part alone is real data enough, at a sixth of the size.
for part in images-idx3 labels-idx1; do
  cp "/usr/share/datasets/fashion-mnist/t10k-$part-ubyte.gz" \
    "$top/share/fashion-mnist/train-$part-ubyte.gz"
done

glibc='^lib(c|m|dl|rt|pthread)\.so'
from_host='^(ld-linux.*|lib(cuda|cudnn.*|cublas.*|nccl))\.so'
mapfile -t programs < <(find "$top/libexec" -type f)
ldd "${programs[@]}" | awk '$2 == "=>" { print $1, $3 }' | sort -u | while read -r name path; do
  [[ ! $name =~ $from_host && ! $name =~ $glibc ]] || continue
  cp -L "$path" "$top/lib/$name"
done

while read -r file; do
  [[ $file == "$top"/lib/lib* ]] || strip "$file"
  patchelf --set-rpath "\$ORIGIN/$(realpath --relative-to="$(dirname "$file")" "$top/lib")" "$file"
done < <(find "$top"/{libexec,lib} -type f)

# For a host whose own glibc is too old. NVIDIA's libraries ask for the last three.
libc=$(ldd "$top/libexec/enginebench" | awk '$1 == "libc.so.6" { print $3 }')
cp -L "${libc%/*}"/lib{c.so.6,m.so.6,dl.so.2,rt.so.1,pthread.so.0} "$top/lib/glibc"
cp -L "$(patchelf --print-interpreter "$top/libexec/enginebench")" "$top/libexec/ld.so"
copy_licenses "$top/share/licenses" "$top"/lib/lib* libpthread.so.0 t10k-images-idx3-ubyte.gz
for program in "${programs[@]}"; do
  cp "$root/tools/packaging/launcher.sh" "$top/bin/${program##*/}"
done

tar -C "$staging" --owner=0 --group=0 -czf "$archive" enginebench
bytes=$(stat -c %s "$archive")
echo "$archive ($((bytes >> 20)) MiB)"
if ((bytes > most_bytes)); then
  echo "That is above the limit of $((most_bytes >> 20)) MiB" >&2
  exit 1
fi
