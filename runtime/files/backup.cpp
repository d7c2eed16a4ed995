#include "runtime/files/backup.h"

#include "core/error.h"
#include "runtime/files/atomic_file.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

fs::path backup_name(const fs::path& path, int number) {
  // Beside the file itself, since a hard link cannot cross disks.
  const fs::path file = fs::is_symlink(path) ? fs::canonical(path) : path;
  return file.parent_path() /
         fmt::format("{}.old-{}{}", file.stem().string(), number, file.extension().string());
}

int count_backups(const fs::path& path) {
  int count = 0;
  while (fs::exists(fs::symlink_status(backup_name(path, count + 1)))) ++count;
  return count;
}

}  // namespace

std::optional<fs::path> next_backup_of(const fs::path& path) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent) || fs::is_empty(path) || is_stream(path))
    return std::nullopt;
  return backup_name(path, count_backups(path) + 1);
}

std::optional<fs::path> last_backup_of(const fs::path& path) {
  const int count = count_backups(path);
  return count == 0 ? std::nullopt : std::optional(backup_name(path, count));
}

void make_backup(const fs::path& path, const fs::path& backup) {
  std::error_code error;
  fs::create_hard_link(fs::canonical(path), backup, error);
  if (error && !fs::copy_file(path, backup, error)) {  // FAT has no links
    throw unavailable("cannot keep {} as {}: {}; move it away, or write somewhere else",
                      path.string(), backup.string(), error.message());
  }
}

}  // namespace enginebench
