#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests but for tests/long_tests.txt.
#   tools/test.sh [--long | --all] [CTEST_OPTIONS]
# --long runs only those that CI adds, and --all every test. With -R or -L, CTest chooses among all.
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/scripts/setup.sh"

if grep -n '(' "$root/tests/long_tests.txt" >&2; then
  echo "tests/long_tests.txt has parentheses; give each alternative a line of its own" >&2
  exit 2
fi
case " $* " in
  " --long "*) build_and_test "$root/build" -R "$(long_tests ci)" "${@:2}" ;;
  " --all "*) build_and_test "$root/build" "${@:2}" ;;
  *" -"[RL]*) build_and_test "$root/build" "$@" ;;
  *)
    build_and_test "$root/build" -E "$(long_tests 'ci|release')" "$@"
    echo "The long tests were left out; tools/test.sh --all runs them too." >&2
    ;;
esac
