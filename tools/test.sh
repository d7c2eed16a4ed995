#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests. Arguments go to CTest.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

build_and_test "$root/build" "$@"
