#pragma once

#include <filesystem>
#include <optional>

// A file that a run replaces is kept beside it: m.safetensors as m.old-1.safetensors, and so on.
namespace enginebench {

// The first name that is free. Unset if there is nothing to keep.
std::optional<std::filesystem::path> next_backup_of(const std::filesystem::path& path);
// The one before that, if there is one.
std::optional<std::filesystem::path> last_backup_of(const std::filesystem::path& path);

// The file stays where it is, so it can be replaced in one step.
void make_backup(const std::filesystem::path& path, const std::filesystem::path& backup);

}  // namespace enginebench
