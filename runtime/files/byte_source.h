#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace enginebench {

// A file, or an archive's member, that is read from front to back.
class ByteSource {
 public:
  // `most_bytes` bounds the content, so that a header that claims more is refused at once.
  ByteSource(std::string name, int64_t most_bytes)
      : name_(std::move(name)), most_bytes_(most_bytes) {}
  virtual ~ByteSource() = default;

  const std::string& name() const { return name_; }
  // Returns how many bytes were read: fewer only at the end.
  virtual size_t read_some(std::span<std::byte> bytes) = 0;

  // These throw if the content is shorter or longer.
  void expect_room_for(int64_t bytes) const;
  void read(std::span<std::byte> bytes);
  void expect_end();

 protected:
  // No deflate stream unpacks to more than this multiple of its size.
  static constexpr int64_t kMostCompression = 1032;
  [[noreturn]] void fail_cut_off() const;

 private:
  std::string name_;
  int64_t most_bytes_;
};

// Throws unless the path is a regular file that can be read, and returns its size.
int64_t readable_file_size(const std::filesystem::path& path);

// Unpacks the file if its content is gzip.
std::unique_ptr<ByteSource> open_plain_or_gzip(const std::filesystem::path& path);

}  // namespace enginebench
