#pragma once

#include <string>

#include "runtime/files/scratch_file.h"

namespace enginebench {

// A regular file from which examples are read. What fails throws a BadRecord that speaks of `what`.
class RecordFile {
 public:
  static constexpr int64_t kMostBytes = int64_t{256} << 20;  // of one read

  RecordFile(const std::string& path, const char* what);
  // What that file holds from `start` on.
  RecordFile(const ScratchFile& file, int64_t start, const char* what);
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;
  ~RecordFile();

  int64_t size() const { return size_; }
  std::string read(int64_t offset, int64_t bytes) const;
  std::string read_all() const { return read(0, size_); }

 private:
  std::string what_;
  int descriptor_;
  int64_t start_ = 0;
  int64_t size_ = 0;
};

}  // namespace enginebench
