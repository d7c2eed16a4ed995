#!/usr/bin/env bash
# Installs what is missing, builds enginebench, and runs it with these arguments.
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/scripts/setup.sh"

example_data=()
if [[ $* == */usr/share/datasets/fashion-mnist* ]]; then example_data=(dataset-fashion-mnist); fi
install_build_packages "${example_data[@]}"
build "$root/build" enginebench
exec "$root/build/bin/enginebench" "$@"
