#pragma once

#include <filesystem>

namespace enginebench {

// Keeps other processes that ask from writing a file. It ends with the process, however that ends.
class FileLock {
 public:
  // Throws if another holds it.
  explicit FileLock(const std::filesystem::path& file);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  std::filesystem::path lock_;  // beside the file, which is replaced at each save
  int descriptor_ = -1;
};

}  // namespace enginebench
