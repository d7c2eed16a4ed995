#!/usr/bin/env bash
# Builds enginebench, installs donkeycar and LiteRT from PyPI, and runs check_export.py.
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/setup.sh"

install_packages python3-venv
"$root/tools/run.sh" --version >&2
venv=$root/build/donkey-venv
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
pip=("$venv/bin/pip" install --quiet --disable-pip-version-check)
"${pip[@]}" -r "$root/tools/donkey/requirements.txt"
# Its other dependencies are for the car's hardware and web pages.
"${pip[@]}" --no-deps donkeycar==5.3.0
LOGLEVEL=WARNING exec "$venv/bin/python" "$root/tools/donkey/check_export.py" "$@"
