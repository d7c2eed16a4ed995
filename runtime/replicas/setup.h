#pragma once

#include "core/group.h"
#include "runtime/devices/device.h"
#include "runtime/host/memory_budget.h"

namespace enginebench {

enum class VariableUpdate { parameter_server, replicated, independent, horovod };
inline constexpr std::array<std::string_view, 4> kVariableUpdateNames = {
    "parameter_server", "replicated", "independent", "horovod"};
inline std::string_view name_of(VariableUpdate update) {
  return kVariableUpdateNames[static_cast<size_t>(update)];
}

struct ReplicaOptions {
  int count = 1;  // that this process starts; under MPI, mpirun does
  std::vector<int> gpu_indices = {};
  VariableUpdate update = VariableUpdate::parameter_server;
  bool parameters_on_host = false;
  int64_t gradient_buckets = 0;
  double timeout_seconds = 120;
};

// Null for one replica. With a count above 1, it returns in each new process.
std::unique_ptr<Group> start_replicas(const ReplicaOptions& options, const Notify& note);

// What one replica gets of the job and of its host.
struct Rank {
  Group* group;
  Replication replication;
  DeviceOptions device;
  MemoryBudget budget;
};

// Binds the process to its cores. Without a group, the one replica gets everything.
Rank settle_rank(Group* group, const ReplicaOptions& options, DeviceOptions device,
                 std::optional<int64_t> memory_limit, const Notify& note);

// Throws unless every rank has opened the same kind of device.
void require_same_device(const Device& device, Group* group);

}  // namespace enginebench
