#!/usr/bin/env bash
# Builds the wheel, and tests it in a fresh environment outside the checkout.
#   tools/scripts/python_check.sh [--all] [PYTEST_OPTIONS]
# --all adds PyTorch, JAX and the CUDA wheel (about 6 GB), and installs from the last commit too.
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

all="" cuda=() peers=()
if [[ ${1:-} == --all ]]; then
  all=yes peers=(torch timm transformers onnxscript jax) && shift
  [[ ! -e $root/build/lib/enginebench/libenginebench_cuda.so ]] || cuda=(--cuda)
fi
"$root/tools/wheels.sh" "${cuda[@]}"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1

# install_and_start WHAT...: into a new environment, which has only what the package asks for.
install_and_start() {
  "${PYTHON:-python3}" -m venv --clear venv
  venv/bin/pip install --quiet "$@"
  venv/bin/enginebench --version
  venv/bin/python -c 'import enginebench; enginebench.Model("mnist_mlp")'
}
if [[ -n $all ]]; then
  install_and_start "$root"
  install_and_start "git+file://$root"
fi
install_and_start "$root"/build/wheels/*.whl
venv/bin/pip install --quiet pytest pandas "${peers[@]}"
venv/bin/pytest -q -rs -p no:cacheprovider "$root/tests/python" "$@"
