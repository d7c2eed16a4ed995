#!/usr/bin/env bash
# Opens a report in Chromium. With SCREENSHOTS=FOLDER, it leaves pictures of the page there.
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

install_build_packages chromium python3-venv
build "$root/build" enginebench
venv=$root/build/browser-venv
[[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check pytest pillow playwright
PYTHONDONTWRITEBYTECODE=1 "$venv/bin/pytest" -q -p no:cacheprovider "$root/tests/browser" "$@"
