#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

namespace enginebench {

// A file that appears whole at `commit`, or not at all. Until then an older one stays as it is.
// A pipe or device is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  [[noreturn]] void fail(int error) const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // with links followed
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  bool has_name_ = true;
};

void write_file(const std::filesystem::path& path, std::string_view text);

// Throws what writing would, so that a bad path is found before the work and not after it.
void check_writable(const std::filesystem::path& path);

}  // namespace enginebench
