#!/bin/sh
# A bundle's bin/NAME, which starts libexec/NAME with the libraries that the host lacks.
self=$(readlink -f "$0")
top=${self%/bin/*}
program=$top/libexec/${self##*/}
plugin=$top/lib/enginebench/libenginebench_cuda.so

count_missing() { LD_LIBRARY_PATH=$1 ldd "$plugin" 2>/dev/null | grep -c '=> not found'; }

# Where pip may have put NVIDIA's wheels, as it does for PyTorch.
site_folders() {
  for prefix in "${VIRTUAL_ENV:-}" "${CONDA_PREFIX:-}"; do
    [ -z "$prefix" ] || printf '%s\n' "$prefix"/lib/python3*/site-packages
  done
  for python in python3 python; do
    "$python" -c 'import sys; print("\n".join(filter(None, sys.path)))' 2>/dev/null </dev/null
  done
  printf '%s\n' "${HOME:-}"/.local/lib/python3*/site-packages /opt/*/lib/python3*/site-packages \
    /usr/local/lib/python3*/*-packages
}

# The wheels of one folder belong together, and another's may be for another CUDA. So this takes the
# first folder that leaves the fewest libraries missing.
add_wheels() {
  given=${LD_LIBRARY_PATH:-}
  fewest=$(count_missing "$given")
  [ "$fewest" -gt 0 ] || return 0
  while IFS= read -r site; do
    path=$given
    for folder in "$site"/nvidia/*/lib; do
      [ ! -d "$folder" ] || path=${path:+$path:}$folder
    done
    [ "$path" != "$given" ] || continue
    missing=$(count_missing "$path")
    [ "$missing" -lt "$fewest" ] || continue
    export LD_LIBRARY_PATH="$path"
    fewest=$missing
  done <<END
$(site_folders)
END
}

[ ! -e "$plugin" ] || add_wheels

# NVIDIA's libraries were made for the host's glibc. The bundle's serves where that is too old.
if "$top/libexec/enginebench" --version >/dev/null 2>&1; then
  exec "$program" "$@"
fi
export ENGINEBENCH_LAUNCHER="$top/bin/enginebench"
exec "$top/libexec/ld.so" --library-path "$top/lib/glibc:$top/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
  "$program" "$@"
