#pragma once

#include <filesystem>

#include "core/error.h"

namespace enginebench {

// Relative to the program, so that both can be moved together.
inline std::filesystem::path plugin_path(std::string_view name) {
  std::error_code no_proc;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", no_proc);
  return program.parent_path().parent_path() /
         fmt::format("lib/enginebench/libenginebench_{}.so", name);
}

// C++ types cross between the program and its plug-ins.
inline void require_own_version(const std::filesystem::path& plugin, std::string_view version) {
  if (version == ENGINEBENCH_VERSION) return;
  throw unavailable("{} belongs to enginebench {}, and this is {}; install them together",
                    plugin.string(), version, ENGINEBENCH_VERSION);
}

}  // namespace enginebench
