#pragma once

#include <string>
#include <string_view>

namespace enginebench {

// A file in $TMPDIR, or else /var/tmp, that has no name and so goes with the process.
class ScratchFile {
 public:
  // `purpose` is for messages.
  explicit ScratchFile(std::string purpose);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  void append(std::string_view bytes);
  int64_t size() const { return size_; }
  int descriptor() const { return descriptor_; }

 private:
  [[noreturn]] void fail() const;

  std::string purpose_;
  std::string folder_;
  int descriptor_ = -1;
  int64_t size_ = 0;
};

}  // namespace enginebench
