#!/usr/bin/env bash
# Builds enginebench, installs the peers from conda-forge, and runs a script of this folder:
#   tools/peers/run.sh benchmark|agreement [ARGS]
set -euo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
prefix=${ENGINEBENCH_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/enginebench/peers}

if [[ ${1:-} != benchmark && ${1:-} != agreement ]]; then
  echo "usage: $0 benchmark|agreement [ARGS]" >&2
  exit 2
fi
if [[ ! -x $prefix/bin/python ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "$0: install micromamba, or set ENGINEBENCH_PEERS to an environment with" \
      "the packages of $here/environment.yml" >&2
    exit 3
  fi
  micromamba create --yes --quiet --prefix "$prefix" --file "$here/environment.yml" >&2
fi
"$here/../run.sh" --version >&2
[[ $1 != agreement ]] || cmake --build "$here/../../build" --target enginebench_activations >&2
exec "$prefix/bin/python" "$here/$1.py" "${@:2}"
