#include "runtime/images/decode.h"

#include <png.h>
#include <turbojpeg.h>

#include <memory>

#include "core/names.h"
#include "runtime/files/bad_record.h"

namespace enginebench {
namespace {

constexpr const char* kDamagedImage = "damaged image";

Image blank_image(int64_t height, int64_t width, std::string_view file) {
  constexpr int64_t kMostPixelsInAByte = 8 * 1032;  // a bit each, and deflate at its best
  if (height < 1 || width < 1) throw BadRecord(kDamagedImage);
  if (height > kMostPixels / width) throw BadRecord("image of over 64 megapixels");
  if (height * width > kMostPixelsInAByte * std::ssize(file)) throw BadRecord(kDamagedImage);
  return Image({height, width});
}

// Sets each channel to convert(that channel, the fourth) of an image with four.
template <typename Convert>
void merge_fourth_channel(const std::vector<uint8_t>& four, Image& image, Convert convert) {
  for (size_t i = 0; i < image.bytes.size(); ++i) {
    const uint8_t* pixel = &four[i / 3 * 4];
    image.bytes[i] = convert(pixel[i % 3], pixel[3]);
  }
}

Image decode_jpeg(std::string_view file) {
  // One for each image, since a decoder would lend the last image's tables to one that lacks them.
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  if (!decoder) throw std::bad_alloc();
  // Cameras often write stray bytes, which is a warning that costs no pixel.
  const auto check = [&](int status) {
    if (status == 0) return;
    const bool is_warning = tjGetErrorCode(decoder.get()) == TJERR_WARNING;
    const std::string words = lower_case(tjGetErrorStr2(decoder.get()));
    const bool loses_pixels =
        words.find("premature") != std::string::npos ||
        (words.starts_with("corrupt") && words.find("extraneous") == std::string::npos);
    if (!is_warning || loses_pixels) throw BadRecord(kDamagedImage);
  };
  if (file.rfind("\xFF\xD9") == std::string_view::npos) throw BadRecord(kDamagedImage);

  const auto* bytes = reinterpret_cast<const uint8_t*>(file.data());
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int colours = 0;
  // It also fails over an unusual subsampling, which the decoder takes, but has the size by then.
  tjDecompressHeader3(decoder.get(), bytes, file.size(), &width, &height, &subsampling, &colours);
  Image image = blank_image(height, width, file);
  const bool has_inks = colours == TJCS_CMYK || colours == TJCS_YCCK;
  std::vector<uint8_t> inks(has_inks ? image.bytes.size() / 3 * 4 : 0);
  check(tjDecompress2(decoder.get(), bytes, file.size(),
                      has_inks ? inks.data() : image.bytes.data(), width, 0, height,
                      has_inks ? TJPF_CMYK : TJPF_RGB, TJFLAG_LIMITSCANS));
  // Adobe's files, which are all that there are, store the light that each ink leaves.
  if (has_inks)
    merge_fourth_channel(inks, image,
                         [](int light, int by_black) { return (light * by_black + 127) / 255; });
  return image;
}

Image decode_png(std::string_view file) {
  png_image png = {};
  png.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, decltype(&png_image_free)> owner(&png, png_image_free);
  if (png_image_begin_read_from_memory(&png, file.data(), file.size()) == 0)
    throw BadRecord(kDamagedImage);
  Image image = blank_image(png.height, png.width, file);
  png.format = PNG_FORMAT_RGBA;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  std::vector<uint8_t> with_alpha(image.bytes.size() / 3 * 4);
  if (png_image_finish_read(&png, nullptr, with_alpha.data(), 0, nullptr) == 0)
    throw BadRecord(kDamagedImage);
  merge_fourth_channel(with_alpha, image, [](uint8_t colour, uint8_t /*alpha*/) { return colour; });
  return image;
}

}  // namespace

Image decode_image(std::string_view file) {
  if (file.empty()) throw BadRecord("empty image");
  if (file.starts_with("\xFF\xD8")) return decode_jpeg(file);
  if (file.starts_with("\x89PNG")) return decode_png(file);
  throw BadRecord("image that is neither JPEG nor PNG");
}

}  // namespace enginebench
