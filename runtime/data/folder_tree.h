#pragma once

#include <filesystem>
#include <functional>

#include "runtime/data/data_report.h"
#include "runtime/data/subset.h"

namespace enginebench {

// A folder of data and all below it, listed once for every reader to look at.
struct Folder {
  std::string name() const { return path.filename().string(); }
  // Null if there is none.
  const Folder* child(std::string_view name) const;
  // Calls `visit` for each file in and below it, in the order of their names.
  void for_each_file(const std::function<void(const Folder&, const std::string&)>& visit) const;

  std::filesystem::path path;
  std::optional<Subset> subset = {};  // that it, or a folder between it and the top, is named for
  int depth = 0;
  std::vector<std::string> files = {};  // these two are sorted
  std::vector<Folder> folders = {};
  int64_t loose_images = 0;  // among its own files
  int64_t images = 0;        // in and below it
};

// What cannot be entered, or is hidden, goes into the report. Throws if the top cannot be listed.
Folder read_folder_tree(const std::filesystem::path& top, DataReport& report);

// A file, by the address of its name in the tree.
using FileId = const std::string*;

// Reports all other files, by their ending.
void report_unused_files(const Folder& top, std::vector<FileId> used, DataReport& report);

}  // namespace enginebench
