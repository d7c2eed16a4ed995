#pragma once

#include "runtime/devices/device.h"
#include "tools/cli/console.h"
#include "tools/cli/options.h"

namespace enginebench::cli {

// Null for one replica. With --num_gpus it returns in each new process.
std::unique_ptr<Group> start_replicas(const Options& options, Console& console);

// Fits the options to this rank: its cores, GPU and memory, and silence unless it is the first.
void settle_rank(Group& group, Options& options, Console& console);

// Throws unless every rank has opened the same kind of device.
void require_same_device(const Device& device, const Options& options);

Replication replication_of(const Options& options);

}  // namespace enginebench::cli
