#pragma once

#include <memory>

#include "core/group.h"

// What the program and the MPI plug-in share. It needs no header of MPI's.
namespace enginebench {

struct MpiPlugin {
  const char* version;
  std::unique_ptr<Group> (*join)(double timeout_seconds);
};

inline constexpr const char* kMpiPluginSymbol = "enginebench_mpi_plugin";

}  // namespace enginebench
