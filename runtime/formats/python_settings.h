#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "runtime/files/json.h"

// The assignments in a Python file of settings, which is read and never run.
namespace enginebench {

struct PythonSetting {
  // A number, a string, a bool, null, or a list of those. Unset if only running the file would
  // tell.
  std::optional<Json> value;
  std::string place;  // such as "myconfig.py:12"
};
// The name under which `from MODULE import *` is listed, as that may set anything.
inline constexpr const char* kImportOfAll = "*";
using PythonSettings = std::map<std::string, PythonSetting>;

// Throws if a string or a bracket is never closed.
PythonSettings read_python_settings(const std::filesystem::path& path);

}  // namespace enginebench
