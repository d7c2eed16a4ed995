#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace enginebench::cli {

// Replaces each --flagfile=PATH with that file's lines, which hold one flag each. Adds the paths to
// `files`.
std::vector<std::string> expand_flag_files(std::span<const std::string_view> arguments,
                                           std::vector<std::filesystem::path>& files);

}  // namespace enginebench::cli
