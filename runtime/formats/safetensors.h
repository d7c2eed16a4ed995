#pragma once

#include <functional>
#include <map>

#include "runtime/formats/array.h"

namespace enginebench {

using Metadata = std::map<std::string, std::string>;

// Opening checks the header against the file's size. Tensors are read one at a time.
class SafetensorsFile {
 public:
  struct Entry {
    std::string dtype;
    Shape shape;
    int64_t offset = 0;  // from the start of the file
    int64_t bytes = 0;
  };

  explicit SafetensorsFile(const std::filesystem::path& path);

  const std::string& path() const { return path_; }
  const Metadata& metadata() const { return metadata_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  // Converts from any floating-point type.
  std::vector<float> read(const std::string& name) const;

 private:
  [[noreturn]] void fail(std::string_view cause) const;

  std::string path_;
  Metadata metadata_;
  std::map<std::string, Entry> entries_;
};

inline constexpr uint64_t kMostHeaderBytes = uint64_t{16} << 20U;

bool is_safetensors(const std::filesystem::path& path);

// Writes fp32 tensors, whole or not at all. `fetch` supplies them one at a time.
void write_safetensors(const std::filesystem::path& path, const Metadata& metadata,
                       const std::map<std::string, Shape>& shapes,
                       const std::function<std::vector<float>(const std::string&)>& fetch);

}  // namespace enginebench
