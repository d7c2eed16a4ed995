#pragma once

#include <array>
#include <filesystem>
#include <memory>

#include "runtime/data/data_report.h"
#include "runtime/files/record_file.h"
#include "runtime/formats/array.h"
#include "runtime/formats/images/image.h"

namespace enginebench {

// Where a data set's images lie, and their labels.
struct ImageList {
  struct Entry {
    size_t file;
    // One for each head. A TFRecord's label is in the record, and is known once that has been read.
    std::array<double, 2> labels = {};
    int64_t offset = -1;    // of a TFRecord, or the row of an array; otherwise it is the whole file
    uint32_t checksum = 0;  // of the encoded image, once that has been checked
  };
  // Where a gzipped shard's content lies.
  struct Unpacked {
    std::shared_ptr<const ScratchFile> file;
    int64_t start;
  };
  // An image that could not be read, and the number of entries before it.
  struct Dropped {
    size_t place;
    std::string name;
    std::string reason;
  };

  void add_file(const std::filesystem::path& path, std::array<double, 2> labels);
  // Of bytes, as [images, height, width], with or without an axis of 1 or 3 channels.
  void add_array(Array images, std::span<const int32_t> labels);
  void append(ImageList more);
  // Throws a BadRecord.
  RecordFile open(const Entry& entry) const;
  std::string name_of(const Entry& entry) const;

  std::vector<std::string> files;
  std::map<size_t, Unpacked> unpacked;  // by file
  std::map<size_t, Array> arrays;       // by file
  std::vector<Entry> entries;
  std::vector<Dropped> dropped;
};

}  // namespace enginebench
