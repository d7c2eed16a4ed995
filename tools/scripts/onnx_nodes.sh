#!/usr/bin/env bash
# Runs ONNX's node tests, and checks the tables of docs/onnx_operators.md against the result:
#   tools/scripts/onnx_nodes.sh [--update]
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
cd "$root"

# The last release of the onnx package that holds its tests.
version=1.22.0
package=build/onnx-$version
page=docs/onnx_operators.md
marker='<!-- tools/scripts/onnx_nodes.sh --update writes the rest of this page. -->'

install_build_packages "${test_packages[@]}" python3-venv
build "$root/build" onnx_node_tests -DENGINEBENCH_TESTS=ON
if [[ ! -d $package/onnx ]]; then
  python3 -m venv "$package/venv"
  "$package/venv/bin/pip" install --quiet --disable-pip-version-check --no-deps --no-compile \
    --target "$package" "onnx==$version"
fi
{
  sed "\|^$marker|q" $page
  echo
  build/tests/onnx_node_tests "$package/onnx/backend/test/data/node"
} >build/onnx_operators.md
if [[ ${1:-} == --update ]]; then
  cp build/onnx_operators.md $page
elif ! diff $page build/onnx_operators.md; then
  echo "$0: $page is out of date; run this with --update" >&2
  exit 1
fi
grep '^| All' $page
