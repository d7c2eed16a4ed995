#include "runtime/files/byte_source.h"

#include <unistd.h>
#include <zlib.h>

#include <cstring>

#include "core/error.h"

namespace enginebench {
namespace {

using GzipHandle = std::unique_ptr<gzFile_s, decltype(&gzclose)>;

class GzipSource final : public ByteSource {
 public:
  GzipSource(const std::filesystem::path& path, int64_t size, GzipHandle file)
      : ByteSource(path.string(), gzdirect(file.get()) != 0 ? size : size * kMostCompression),
        file_(std::move(file)) {}

  size_t read_some(std::span<std::byte> bytes) override {
    const size_t count = gzfread(bytes.data(), 1, bytes.size(), file_.get());
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_BUF_ERROR) fail_cut_off();
    if (status != Z_OK) {
      throw bad_input("{} is damaged ({}); copy or download it again", name(),
                      status == Z_ERRNO ? std::strerror(errno) : "its gzip data does not unpack");
    }
    return count;
  }

 private:
  GzipHandle file_;
};

}  // namespace

void ByteSource::fail_cut_off() const {
  throw bad_input("{} is cut off: it is shorter than its header says; copy or download it again",
                  name_);
}

void ByteSource::expect_room_for(int64_t bytes) const {
  if (bytes > most_bytes_) fail_cut_off();
}

void ByteSource::read(std::span<std::byte> bytes) {
  if (read_some(bytes) != bytes.size()) fail_cut_off();
}

// Reading past the end also makes the decompressor compare its checksum.
void ByteSource::expect_end() {
  std::byte extra{};
  if (read_some({&extra, 1}) != 0) {
    throw bad_input("{} is longer than its header says; copy or download it again", name_);
  }
}

int64_t readable_file_size(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) {
    throw bad_input("cannot read {}: {}; check the path", path.string(), std::strerror(errno));
  }
  if (!std::filesystem::is_regular_file(path)) {
    throw bad_input("cannot read {}: it is not a regular file; check the path", path.string());
  }
  return static_cast<int64_t>(std::filesystem::file_size(path));
}

std::unique_ptr<ByteSource> open_plain_or_gzip(const std::filesystem::path& path) {
  const int64_t size = readable_file_size(path);
  GzipHandle file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw bad_input("cannot read {}: {}", path.string(), std::strerror(errno));
  gzbuffer(file.get(), 1U << 17U);
  return std::make_unique<GzipSource>(path, size, std::move(file));
}

}  // namespace enginebench
