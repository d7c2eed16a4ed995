#!/usr/bin/env bash
# Builds the Debian packages, into build/packages or elsewhere:  tools/package.sh [FOLDER]
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/scripts/setup.sh"

folder=$(realpath -m "${1:-$root/build/packages}")
install_build_packages dpkg-dev file
build "$root/build" installed_files
cpack --config "$root/build/CPackConfig.cmake" -B "$folder" >&2
rm -r "$folder/_CPack_Packages"
ls "$folder"/enginebench*.deb
