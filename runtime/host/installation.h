#pragma once

#include <filesystem>
#include <string_view>

// Files are found relative to the program or library, so that all can be moved together.
namespace enginebench {

// What starts another copy of this program.
std::filesystem::path own_program();

std::filesystem::path plugin_path(std::string_view name);

// C++ types cross between the program and its plug-ins.
void require_own_version(const std::filesystem::path& plugin, std::string_view version);

}  // namespace enginebench
