#!/usr/bin/env bash
# Runs tools/test.sh in a bare root of each other system, as a new user of it would. It needs root.
#   tools/scripts/other_systems.sh [ubuntu22.04 | ubuntu24.04 | debian13]... [-- COMMAND...]
# The roots are kept in ~/.cache/enginebench/systems, so a second run builds only what has changed.
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

declare -A suites=(["ubuntu22.04"]=jammy ["ubuntu24.04"]=noble [debian13]=trixie)
systems=() command=(tools/test.sh)
while (($#)) && [[ $1 != -- ]]; do
  if [[ -z ${suites[$1]:-} ]]; then
    echo "$0: there is no system '$1'; choose from ${!suites[*]}" >&2
    exit 2
  fi
  systems+=("$1") && shift
done
((${#systems[@]})) || systems=(ubuntu22.04 ubuntu24.04 debian13)
(($# < 2)) || command=("${@:2}")
if ((EUID != 0)); then
  echo "$0: making and entering a bare root needs root; use sudo" >&2
  exit 3
fi
install_packages mmdebstrap curl git rsync
roots=${XDG_CACHE_HOME:-$HOME/.cache}/enginebench/systems
mkdir -p "$roots"

ubuntu=http://archive.ubuntu.com/ubuntu
# Debian 12 has no package of Ubuntu's keys.
fetch_ubuntu_keys() {
  local package=$roots/ubuntu-keyring.deb
  curl --fail --silent --show-error --output "$package" \
    "$ubuntu/pool/main/u/ubuntu-keyring/ubuntu-keyring_2021.03.26_all.deb"
  sha256sum --check --quiet \
    <<<"0d0e7ed6b112f5d03eabf3c7eb01ebdacf9c57714b279e90495cfc58c8c4520f  $package"
  dpkg-deb --fsys-tarfile "$package" | tar -xO ./usr/share/keyrings/ubuntu-archive-keyring.gpg >"$1"
}

make_root() {
  local folder=$roots/$1 suite=${suites[$1]} options=() mirrors=() keys
  if [[ $1 == ubuntu* ]]; then
    keys=$(mktemp --suffix=.gpg) && chmod a+r "$keys" && fetch_ubuntu_keys "$keys"
    options=("--keyring=$keys" "--include=apt,ubuntu-keyring")
    mirrors=("deb $ubuntu $suite main universe" "deb $ubuntu $suite-updates main universe")
  fi
  rm -rf "$folder.part"
  mmdebstrap --quiet --variant=minbase "${options[@]}" "$suite" "$folder.part" "${mirrors[@]}"
  mv "$folder.part" "$folder"
}

# The mounts end with their namespace.
run_in() {
  local folder=$1
  shift
  mkdir -p "$folder/enginebench"
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    rsync --from0 --files-from=- --ignore-missing-args --checksum --perms "$root" "$folder/enginebench"
  cp /etc/resolv.conf /etc/hosts "$folder/etc"
  # shellcheck disable=SC2016 # the inner shell expands these
  unshare --mount sh -c 'for part in proc sys dev; do mount --rbind "/$part" "$0/$part"; done
    mount --rbind "$0" "$0" && exec chroot "$0" "$@"' "$folder" \
    env -i -C /enginebench HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 \
    ENGINEBENCH_CMAKE_OPTIONS=-DENGINEBENCH_WERROR=ON "$@"
}

for system in "${systems[@]}"; do
  echo "== $system"
  [[ -d $roots/$system ]] || make_root "$system"
  run_in "$roots/$system" "${command[@]}"
done
