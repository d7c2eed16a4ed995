#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace enginebench {

// Sorted, and without the hidden ones. Throws if the folder cannot be listed.
std::vector<std::string> visible_names(const std::filesystem::path& folder);
bool is_folder(const std::filesystem::path& path);

// Keeps a search from following links back to where it has been.
class VisitedFolders {
 public:
  bool is_new(const std::filesystem::path& folder);

 private:
  std::set<std::filesystem::path> visited_;
};

}  // namespace enginebench
