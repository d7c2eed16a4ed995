#pragma once

#include <string_view>

#include "runtime/files/bad_record.h"
#include "runtime/formats/images/image.h"

// One function for each format of image file. They throw a BadRecord.
namespace enginebench {

struct StoredImage {
  Image image;
  int orientation = 1;  // as EXIF numbers them
};

StoredImage decode_jpeg(std::string_view file);
StoredImage decode_png(std::string_view file);
StoredImage decode_webp(std::string_view file);
StoredImage decode_bmp(std::string_view file);
StoredImage decode_gif(std::string_view file);
StoredImage decode_tiff(std::string_view file);

inline constexpr const char* kDamagedImage = "damaged image";
inline constexpr int64_t kMostPixels = int64_t{1} << 26;
inline constexpr int64_t kMostPixelsInAByte = 8 * 1032;  // a bit each, and deflate at its best
inline constexpr std::string_view kExifStart{"Exif\0\0", 6};

// Before any memory is taken. `most_pixels` is what a file of its length can hold.
void check_image_size(int64_t height, int64_t width, int64_t most_pixels = kMostPixels);

int orientation_in_exif(std::string_view exif);

inline const uint8_t* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

// Sets each channel to convert(that channel, the fourth) of an image with four.
template <typename Convert>
Image from_four_channels(const uint8_t* four, ImageSize size, Convert convert) {
  Image image(size);
  for (size_t i = 0; i < image.bytes.size(); ++i) {
    const uint8_t* pixel = &four[i / 3 * 4];
    image.bytes[i] = convert(pixel[i % 3], pixel[3]);
  }
  return image;
}

}  // namespace enginebench
