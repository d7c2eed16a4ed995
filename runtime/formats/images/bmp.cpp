#include <stb/stb_image.h>

#include <algorithm>
#include <memory>

#include "runtime/formats/images/codecs.h"

namespace enginebench {
namespace {

// stb_image fills what is missing with zeros, so a cut-off file shows only in its reading.
struct BmpReader {
  static int read(void* self, char* to, int count) {
    auto& reader = *static_cast<BmpReader*>(self);
    reader.is_cut_off |= reader.rest.empty();
    const size_t copied = reader.rest.copy(to, count);
    reader.rest.remove_prefix(copied);
    return static_cast<int>(copied);
  }
  static void skip(void* self, int count) {
    std::string_view& rest = static_cast<BmpReader*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(count, rest.size()));
  }
  static int is_at_end(void* self) { return static_cast<BmpReader*>(self)->rest.empty() ? 1 : 0; }

  std::string_view rest;
  bool is_cut_off = false;
};

}  // namespace

StoredImage decode_bmp(std::string_view file) {
  int width = 0;
  int height = 0;
  if (stbi_info_from_memory(unsigned_bytes(file), static_cast<int>(file.size()), &width, &height,
                            nullptr) == 0)
    throw BadRecord("BMP image that is damaged or run-length encoded");
  // Rows that run from the top have a negative height.
  check_image_size(std::abs(int64_t{height}), width, 8 * std::ssize(file));

  BmpReader reader{file};
  const stbi_io_callbacks callbacks{BmpReader::read, BmpReader::skip, BmpReader::is_at_end};
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_callbacks(&callbacks, &reader, &width, &height, nullptr, Image::kChannels),
      stbi_image_free);
  if (!pixels || reader.is_cut_off) throw BadRecord(kDamagedImage);
  StoredImage stored{Image({height, width})};
  std::copy_n(pixels.get(), stored.image.bytes.size(), stored.image.bytes.begin());
  return stored;
}

}  // namespace enginebench
