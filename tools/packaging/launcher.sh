#!/bin/sh
# A bundle's bin/enginebench. It prefers the host's glibc, which NVIDIA's libraries were made for,
# and takes the bundle's own where the host's is too old or is no glibc.
self=$(readlink -f "$0")
top=${self%/bin/*}
if "$top/libexec/enginebench" --version >/dev/null 2>&1; then
  exec "$top/libexec/enginebench" "$@"
fi
export ENGINEBENCH_LAUNCHER="$self"
exec "$top/lib/glibc/ld.so" --library-path "$top/lib/glibc:$top/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
  "$top/libexec/enginebench" "$@"
