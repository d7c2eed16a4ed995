#pragma once

#include <span>
#include <string>
#include <vector>

namespace enginebench::cli {

// Replaces each --flagfile=PATH with that file's lines, which hold one flag each.
std::vector<std::string> expand_flag_files(std::span<const std::string_view> arguments);

}  // namespace enginebench::cli
