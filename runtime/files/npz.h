#pragma once

#include "runtime/files/array.h"

struct zip;

namespace enginebench {

// A zip archive of NPY arrays, stored or compressed.
class NpzFile {
 public:
  explicit NpzFile(const std::filesystem::path& path);

  std::vector<std::string> names() const;
  std::optional<Array> read(const std::string& name, const MemoryBudget& budget) const;

 private:
  std::string path_;
  int64_t size_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

}  // namespace enginebench
