#pragma once

#include <array>
#include <filesystem>

#include "runtime/data/data_report.h"
#include "runtime/images/image.h"

namespace enginebench {

// Where a data set's images lie, and their labels.
struct ImageList {
  struct Entry {
    size_t file;
    // One for each head. A TFRecord's label is in the record, and is known once that has been read.
    std::array<double, 2> labels = {};
    int64_t offset = -1;  // of a TFRecord; otherwise the image is the whole file
  };

  void add_file(const std::filesystem::path& path, std::array<double, 2> labels);
  void append(ImageList more);
  std::string name_of(const Entry& entry) const;

  std::vector<std::string> files;
  std::vector<Entry> entries;
};

bool has_image_name(const std::string& name);

}  // namespace enginebench
