#!/usr/bin/env bash
# Runs two MPI ranks in two network namespaces, which share nothing but a virtual cable and the
# files. It needs root, and a build by tools/test.sh.
#   tools/scripts/two_hosts.sh [ARGS]    # by default, trains Fashion-MNIST and checks the accuracy
set -euo pipefail
# shellcheck source=tools/scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

if ((EUID != 0)); then
  echo "$0: making network namespaces needs root" >&2
  exit 3
fi
install_packages iproute2 openmpi-bin dataset-fashion-mnist

name=enginebench$$ subnet=192.0.2
scratch=$(mktemp -d)
trap 'ip netns delete "$name-1"; ip netns delete "$name-2"; rm -rf "$scratch"' EXIT
for host in 1 2; do ip netns add "$name-$host"; done
ip link add cable netns "$name-1" type veth peer name cable netns "$name-2"
for host in 1 2; do
  ip -n "$name-$host" address add "$subnet.$host/24" dev cable
  for link in lo cable; do ip -n "$name-$host" link set "$link" up; done
done

# What mpirun calls in place of ssh, with an address and a command.
cat >"$scratch/enter" <<SCRIPT
#!/bin/sh
host=\${1##*.} && shift
exec ip netns exec $name-\$host unshare --uts sh -c "hostname host\$host && \$*"
SCRIPT
chmod +x "$scratch/enter"

together() {
  ip netns exec "$name-1" mpirun --allow-run-as-root --host "$subnet.1,$subnet.2" --bind-to none \
    --mca plm_rsh_agent "$scratch/enter" --mca pml ob1 --mca btl tcp,self \
    "$root/build/bin/enginebench" --device=cpu --variable_update=horovod "$@"
}

if (($#)); then
  together "$@"
else
  together train --batch_size=64 --data_dir=/usr/share/datasets/fashion-mnist --json=- |
    awk -F '[:,]' '/"val_accuracy"/ && $2 > best { best = $2 }
      END { print "best accuracy:" best; exit !(best >= 0.87) }'
fi
echo "$(ip netns exec "$name-2" cat /sys/class/net/cable/statistics/rx_bytes) bytes reached host 2" >&2
