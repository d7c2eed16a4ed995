#!/usr/bin/env bash
# Formatting and static checks of all code. Run tools/test.sh first: clang-tidy needs its build.
# With --thorough, clang-tidy reads the sources one by one, which shows a missing include, and
# adds its path analysis.
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
cd "$root"

install_packages git clang-format shellcheck python3-venv
sources() { git ls-files -z --cached --others --exclude-standard "$@"; }

echo "== clang-format"
sources '*.h' '*.cpp' '*.cu' '*.cuh' ':!tests/fixtures' | xargs -0 clang-format --dry-run --Werror

echo "== layers"
python3 tools/scripts/check_layers.py

echo "== shellcheck"
sources '*.sh' .ci/run | xargs -0 shellcheck --external-sources

echo "== ruff and mypy"
venv=build/lint-venv
[[ -x $venv/bin/pip ]] || python3 -m venv $venv
$venv/bin/pip install --quiet --disable-pip-version-check -r tools/scripts/lint-requirements.txt
$venv/bin/ruff format --check examples python tools tests
$venv/bin/ruff check examples python tools tests
$venv/bin/mypy

echo "== clang-tidy"
# Debian's takes over twice as long, as it also walks through the system's headers.
tidy=build/clang-tools/bin/clang-tidy
if ! command -v micromamba >/dev/null; then
  install_packages clang-tidy libomp-dev
  tidy=clang-tidy
elif [[ ! -x $tidy ]]; then
  micromamba create --yes --quiet --prefix "$root/build/clang-tools" --channel conda-forge \
    clang-tools=22.1.0 clang-22=22.1.0 llvm-openmp
fi
python3 tools/scripts/tidy.py "$tidy" build --jobs "$(build_jobs)" "$@"
[[ -e build-wheel/compile_commands.json ]] || tools/wheels.sh
python3 tools/scripts/tidy.py "$tidy" build-wheel --only python --jobs "$(build_jobs)" "$@"
