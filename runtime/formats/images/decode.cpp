#include "runtime/formats/images/decode.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>

#include "core/names.h"
#include "runtime/formats/images/codecs.h"

namespace enginebench {
namespace {

using namespace std::string_view_literals;

// Orientations 2 to 8 of EXIF and TIFF mirror the stored image, and from 5 on transpose it.
Image upright(Image stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const auto [height, width] = stored.size;
  const bool transposes = orientation >= 5;
  const bool mirrors_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirrors_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image image(transposes ? ImageSize{width, height} : stored.size);
  uint8_t* to = image.bytes.data();
  for (int64_t row = 0; row < image.size.height; ++row) {
    for (int64_t column = 0; column < image.size.width; ++column) {
      const int64_t y = transposes ? column : row;
      const int64_t x = transposes ? row : column;
      const int64_t from =
          (mirrors_y ? height - 1 - y : y) * width + (mirrors_x ? width - 1 - x : x);
      to = std::copy_n(&stored.bytes[from * Image::kChannels], Image::kChannels, to);
    }
  }
  return image;
}

StoredImage decode_stored(std::string_view file) {
  if (file.empty()) throw BadRecord("empty image");
  if (file.starts_with("\xFF\xD8")) return decode_jpeg(file);
  if (file.starts_with("\x89PNG")) return decode_png(file);
  if (file.starts_with("GIF8")) return decode_gif(file);
  if (file.starts_with("BM")) return decode_bmp(file);
  if (file.starts_with("RIFF") && file.find("WEBP") == 8) return decode_webp(file);
  for (const std::string_view start : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (file.starts_with(start)) return decode_tiff(file);
  }
  throw BadRecord("image that is no JPEG, PNG, WebP, BMP, GIF or TIFF");
}

}  // namespace

void check_image_size(int64_t height, int64_t width, int64_t most_pixels) {
  if (height < 1 || width < 1) throw BadRecord(kDamagedImage);
  if (height > kMostPixels / width) throw BadRecord("image of over 64 megapixels");
  if (height * width > most_pixels) throw BadRecord(kDamagedImage);
}

int orientation_in_exif(std::string_view exif) {
  if (exif.empty()) return 1;
  const std::string block =
      std::string(exif.starts_with(kExifStart) ? "" : kExifStart).append(exif);
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(unsigned_bytes(block), block.size()), exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

Image decode_image(std::string_view file) {
  StoredImage stored = decode_stored(file);
  return upright(std::move(stored.image), stored.orientation);
}

bool has_image_name(const std::string& name) {
  constexpr std::string_view kEndings[] = {".jpg",  ".jpeg", ".jpe", ".jfif", ".png",
                                           ".webp", ".bmp",  ".gif", ".tif",  ".tiff"};
  const size_t dot = name.rfind('.');
  return dot != std::string::npos && std::ranges::count(kEndings, lower_case(name.substr(dot))) > 0;
}

}  // namespace enginebench
