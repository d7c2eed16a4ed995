#pragma once

#include <memory>
#include <optional>

#include "core/group.h"

// The two ways in which a process comes to be one of a group.
namespace enginebench {

// Returns in each of `size` new processes. The calling one passes stop signals on, ends them all
// when one fails, and exits with their code. It must not have started a thread or opened a GPU.
std::unique_ptr<Group> fork_group(int size, double timeout_seconds);

// Loads the MPI plug-in.
std::unique_ptr<Group> join_mpi_group(double timeout_seconds);

struct MpiRank {
  int rank;
  int size;
};
// As the environment tells, if mpirun started this process.
std::optional<MpiRank> launched_by_mpi();

}  // namespace enginebench
