#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/graph/tensor_type.h"

namespace enginebench {

using Metadata = std::map<std::string, std::string>;

// Named tensors with some text about them, in a file of any format.
class WeightsFile {
 public:
  struct Entry {
    std::string dtype;
    Shape shape;
    int64_t offset = 0;  // from the start of the file
    int64_t bytes = 0;
  };

  virtual ~WeightsFile() = default;

  const std::string& path() const { return path_; }
  const Metadata& metadata() const { return metadata_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  // Converts from any floating-point type.
  virtual std::vector<float> read(const std::string& name) const = 0;

 protected:
  explicit WeightsFile(std::string path) : path_(std::move(path)) {}

  std::string path_;
  Metadata metadata_;
  std::map<std::string, Entry> entries_;
};

}  // namespace enginebench
