#pragma once

#include "runtime/data/folder_tree.h"
#include "runtime/data/image_list.h"

namespace enginebench {

// The files that make a folder a tub, by their numbers.
struct TubFiles {
  explicit TubFiles(const Folder& folder);
  bool is_version_2() const { return !catalogs.empty() || has_manifest_and_images; }
  bool is_tub() const { return is_version_2() || !records.empty(); }

  std::map<int64_t, std::string> catalogs;
  std::map<int64_t, std::string> records;
  bool has_manifest_and_images = false;
};

// The records that are not deleted, in their order. Without `needs_labels`, one may lack them,
// and they are then NaN.
ImageList list_tub(const Folder& tub, bool needs_labels, DataReport& report);

}  // namespace enginebench
