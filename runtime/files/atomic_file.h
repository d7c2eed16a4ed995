#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

namespace enginebench {

// A file that appears whole at `commit`, or not at all. Until then an older one stays as it is.
// A stream is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  // Takes the room for that many bytes.
  void reserve(int64_t bytes);
  void commit();

 private:
  [[noreturn]] void fail(int error, int64_t bytes_needed = 0) const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // with links followed
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  bool has_name_ = true;
};

void write_file(const std::filesystem::path& path, std::string_view text);

// Absolute, and with links followed as far as they exist.
std::filesystem::path resolved(const std::filesystem::path& path);

// A pipe, a device, or a file that this process was given to write to, as by `>> log`.
bool is_stream(const std::filesystem::path& path);

// Throws what writing that many files of that size beside each other would, so that a bad path or a
// full disk is found before the work and not after it.
void check_room(const std::filesystem::path& path, int64_t bytes, int files = 1);

}  // namespace enginebench
