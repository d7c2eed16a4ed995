# shellcheck shell=bash
# Set-up that run.sh, test.sh and CI share. All its messages go to stderr.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
libraries=(libdnnl-dev libfmt-dev nlohmann-json3-dev libzip-dev zlib1g-dev libtbb-dev
  libprotozero-dev libflatbuffers-dev libjpeg-dev libpng-dev libwebp-dev libgif-dev libtiff-dev
  libstb-dev libexif-dev rapidjson-dev libcsv-dev libhwloc-dev)
build_packages=(g++ cmake ninja-build "${libraries[@]}")
test_libraries=(libgtest-dev libgmock-dev libturbojpeg0-dev)
test_packages=("${test_libraries[@]}" qemu-user dataset-fashion-mnist libopenmpi-dev openmpi-bin
  python3 ccache)

# Those that Debian or Ubuntu has yet to install, on one line. Nothing on another system.
missing_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  echo "${missing[*]}"
}

install_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    [[ -x $root/build/bin/enginebench ]] ||
      echo "This is not Debian or Ubuntu. Install what your system calls these: $*" >&2
    return
  fi
  local missing as_root=()
  read -ra missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      exit 3
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq </dev/null >&2 || true # one dead source need not stop us
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}" </dev/null >&2
}

# One compiler for each core, as far as the memory goes. Each takes up to $job_megabytes.
job_megabytes=1400
build_jobs() {
  local cores by_memory
  cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
  by_memory=$(awk -v mb="$job_megabytes" '/^MemAvailable:/ { print int($2 / 1000 / mb) }' /proc/meminfo)
  by_memory=${by_memory:-1}
  echo $((by_memory < 1 ? 1 : by_memory < cores ? by_memory : cores))
}

# build FOLDER TARGET [CMAKE_OPTIONS]
build() {
  local folder=$1 target=$2 first_time=()
  shift 2
  mkdir -p "$folder"
  (
    flock 9 # two runs may start together
    if [[ ! -e $folder/CMakeCache.txt ]]; then
      echo "Building in $folder, which takes a few minutes the first time" >&2
      first_time=(-DENGINEBENCH_TESTS=OFF)
      if command -v ninja >/dev/null; then first_time+=(-G Ninja); fi
    fi
    if (($#)) || [[ ! -e $folder/build.ninja && ! -e $folder/Makefile ]]; then
      cmake -S "$root" -B "$folder" --log-level=WARNING "${first_time[@]}" "$@"
    fi
    cmake --build "$folder" --target "$target" --parallel "$(build_jobs)"
  ) 9>"$folder/.lock" </dev/null >&2
}

install_build_packages() { install_packages "${build_packages[@]}" "$@"; }

# A pattern for those in tests/long_tests.txt that are run by these: long_tests 'ci|release'
long_tests() { awk -v who="^($1)$" '$1 ~ who { print $2 }' "$root/tests/long_tests.txt" | paste -sd '|'; }

# build_and_test FOLDER [CTEST_OPTIONS]; $ENGINEBENCH_CMAKE_OPTIONS adds to the configuration.
build_and_test() {
  local folder=$1 options
  shift
  read -ra options <<<"${ENGINEBENCH_CMAKE_OPTIONS:-}"
  install_build_packages "${test_packages[@]}"
  build "$folder" all -DENGINEBENCH_TESTS=ON "${options[@]}"
  ctest --test-dir "$folder" --output-on-failure --no-tests=error --parallel "$(build_jobs)" "$@"
}
