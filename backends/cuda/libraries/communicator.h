#pragma once

#include <nccl.h>

#include <vector>

#include "backends/cuda/resources.h"
#include "core/group.h"

namespace enginebench::cuda {

void check(ncclResult_t status, const char* doing);

// After a failure it leaves the communicator to the process's end. Destroying it would wait for the
// other ranks, and aborting would have them report that in place of the cause.
ncclResult_t release(ncclComm_t communicator);
using NcclHandle = Owned<ncclComm_t, release>;

// NCCL's collectives, on a stream of their own beside the step's.
class Communicator {
 public:
  // All ranks of the group make theirs together. Without a group it has one rank.
  explicit Communicator(Group* group);

  // Once what `compute` holds now is done.
  void start(Collective kind, const std::vector<std::span<float>>& stretches, int owner,
             const Stream& compute) const;
  // The later work of `compute` waits for all that was started.
  void join(const Stream& compute) const;
  // For an event that follows collectives, which may never end if a rank has gone.
  void wait(const Event& event) const;

 private:
  Group* group_;
  Stream stream_;
  Event event_;
  NcclHandle handle_;
};

}  // namespace enginebench::cuda
