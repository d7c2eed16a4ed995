#!/usr/bin/env bash
# Builds self-contained wheels into build/wheels:  tools/wheels.sh [--cuda]
# --cuda adds that of the GPU's plug-in. $PYTHON chooses the Python, and 3.12 serves all later ones.
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/scripts/setup.sh"
# shellcheck source=tools/scripts/licenses.sh
source "$root/tools/scripts/licenses.sh"
cd "$root"
if [[ $* != "" && $* != --cuda ]]; then
  echo "usage: $0 [--cuda]" >&2
  exit 2
fi

install_build_packages python3-dev python3-venv
python=${PYTHON:-python3}
venv=$root/build/wheel-venv-$("$python" -c 'import sys; print(sys.implementation.cache_tag)')
[[ -x $venv/bin/pip ]] || "$python" -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check -r tools/scripts/wheel-requirements.txt

wheels=$root/build/wheels most_bytes=$((30 << 20))
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
mkdir -p "$wheels" && rm -f "$wheels"/*.whl

# make_wheel PROJECT BUILD_FOLDER [AUDITWHEEL_OPTIONS]
make_wheel() {
  rm -f "$staging"/*.whl
  CXX=${CXX:-c++} CMAKE_ARGS=${ENGINEBENCH_CMAKE_OPTIONS:-} CMAKE_BUILD_PARALLEL_LEVEL=$(build_jobs) \
    "$venv/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
    "--config-settings=build-dir=$2" --wheel-dir "$staging" "$1"
  PATH=$venv/bin:$PATH auditwheel repair --wheel-dir "$wheels" "${@:3}" "$staging"/*.whl \
    2>"$staging/log" || { cat "$staging/log" >&2 && exit 1; }
}
# Of the libraries that auditwheel has copied, and to whose names it has added a hash.
add_licenses() {
  local libraries
  "$venv/bin/wheel" unpack --dest "$staging/open" "$1" >/dev/null
  mapfile -t libraries < <(find "$staging"/open/*/*.libs -type f | sed -E 's/-[0-9a-f]{8}\././')
  copy_licenses "$(echo "$staging"/open/*/*.dist-info)/licenses" "${libraries[@]}"
  "$venv/bin/wheel" pack --dest-dir "$wheels" "$staging"/open/* >/dev/null
}
# Beside build/, and with its name for the compiler, so that ccache finds its objects.
make_wheel . "$root/build-wheel"
add_licenses "$wheels"/*.whl
[[ $* != --cuda ]] || make_wheel python/cuda "$root/build-wheel-cuda" \
  --exclude 'libcublas*' --exclude 'libcudnn*' --exclude 'libnccl*'

for wheel in "$wheels"/*.whl; do
  bytes=$(stat -c %s "$wheel")
  echo "$wheel ($((bytes >> 20)) MiB)"
  if ((bytes > most_bytes)); then
    echo "That is above the limit of $((most_bytes >> 20)) MiB" >&2
    exit 1
  fi
done
