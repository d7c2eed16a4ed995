#pragma once

#include <vector>

#include "runtime/files/byte_source.h"

struct zip;

namespace enginebench {

// A zip archive of NPY arrays, stored or compressed.
class NpzFile {
 public:
  explicit NpzFile(const std::filesystem::path& path);

  std::vector<std::string> names() const;
  // The NPY file of that array, which must not outlive the archive.
  std::unique_ptr<ByteSource> open(const std::string& name) const;

 private:
  std::string path_;
  int64_t size_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

// Writes whole or not at all. Each array is the content of an NPY file, by its name.
void write_npz(const std::filesystem::path& path,
               const std::vector<std::pair<std::string, std::string>>& arrays);

}  // namespace enginebench
