#include <tiffio.h>

#include <array>
#include <memory>
#include <mutex>
#include <sstream>
#include <tiffio.hxx>

#include "runtime/formats/images/codecs.h"

namespace enginebench {
namespace {

// libtiff would multiply the colours by a straight alpha. Returns whether the file has done so.
bool keep_colours_as_stored(TIFF* tiff) {
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 0 || count == 0) return false;
  const bool is_premultiplied = kinds[0] == EXTRASAMPLE_ASSOCALPHA;
  std::vector<uint16_t> as_stored(count, EXTRASAMPLE_ASSOCALPHA);
  TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, count, as_stored.data());
  return is_premultiplied;
}

}  // namespace

StoredImage decode_tiff(std::string_view file) {
  static std::once_flag silenced;
  std::call_once(silenced, [] {
    TIFFSetErrorHandler(nullptr);
    TIFFSetWarningHandler(nullptr);
  });
  std::istringstream stream{std::string(file)};
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(TIFFStreamOpen("image", &stream),
                                                         TIFFClose);
  if (!tiff) throw BadRecord(kDamagedImage);
  const bool is_premultiplied = keep_colours_as_stored(tiff.get());

  TIFFRGBAImage reader = {};
  std::array<char, 1024> message = {};
  if (TIFFRGBAImageBegin(&reader, tiff.get(), 1, message.data()) == 0)
    throw BadRecord(
        "TIFF image that is damaged, or has samples that are no integers of up to 16 bits");
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> owner(&reader,
                                                                          TIFFRGBAImageEnd);
  const ImageSize size{reader.height, reader.width};
  check_image_size(size.height, size.width);
  // A tile may be larger than the image, and is unpacked whole.
  constexpr int64_t kMostBytesInAPixel = 16;
  constexpr int64_t kLargeTile = int64_t{1} << 20;
  if ((TIFFIsTiled(tiff.get()) != 0 ? TIFFTileSize : TIFFStripSize)(tiff.get()) >
      kMostBytesInAPixel * std::max(size.height * size.width, kLargeTile))
    throw BadRecord(kDamagedImage);

  // libtiff can mirror but not transpose, so it does neither.
  StoredImage stored{{}, reader.orientation};
  reader.req_orientation = reader.orientation = ORIENTATION_TOPLEFT;
  std::vector<uint32_t> pixels(size.height * size.width);
  if (TIFFRGBAImageGet(&reader, pixels.data(), reader.width, reader.height) == 0)
    throw BadRecord(kDamagedImage);
  stored.image = from_four_channels(
      reinterpret_cast<const uint8_t*>(pixels.data()), size, [&](int colour, int alpha) {
        return is_premultiplied && alpha > 0 ? std::min(colour * 255 / alpha, 255) : colour;
      });
  return stored;
}

}  // namespace enginebench
