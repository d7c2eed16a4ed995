#include "runtime/files/folders.h"

#include <algorithm>

#include "core/error.h"

namespace enginebench {

namespace fs = std::filesystem;

std::vector<std::string> visible_names(const fs::path& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    std::string name = entry.path().filename().string();
    // Archives and disks bring folders of their own.
    if (!name.starts_with('.') && name != "__MACOSX" && name != "lost+found")
      names.push_back(std::move(name));
  }
  if (error) throw bad_input("cannot list {}: {}", folder.string(), error.message());
  std::ranges::sort(names);
  return names;
}

bool is_folder(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

bool VisitedFolders::is_new(const fs::path& folder) {
  std::error_code unreadable;
  const fs::path real = fs::canonical(folder, unreadable);
  return unreadable || visited_.insert(real).second;
}

}  // namespace enginebench
