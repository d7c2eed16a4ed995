#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests but for tests/long_tests.txt.
#   tools/test.sh [--long | --all] [CTEST_OPTIONS]
# --long runs only those, and --all every test. With -R or -L, CTest chooses among all.
set -euo pipefail
# shellcheck source=tools/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

long=$(grep '^[^#]' "$root/tests/long_tests.txt" | paste -sd '|')
case " $* " in
  " --long "*) build_and_test "$root/build" -R "$long" "${@:2}" ;;
  " --all "*) build_and_test "$root/build" "${@:2}" ;;
  *" -"[RL]*) build_and_test "$root/build" "$@" ;;
  *)
    build_and_test "$root/build" -E "$long" "$@"
    echo "The long tests were left out; tools/test.sh --long runs them." >&2
    ;;
esac
