#include <png.h>

#include <cstring>

#include "runtime/formats/images/codecs.h"

namespace enginebench {
namespace {

// libpng's simplified interface would apply the file's gamma.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view file)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, fail, ignore)),
        info(png_create_info_struct(png)),
        rest_(file) {
    if (info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png, &rest_, supply);
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  // libpng leaves `calls` by a jump, so they may own nothing.
  template <typename Calls>
  bool succeeds(Calls calls) {
    if (setjmp(png_jmpbuf(png)) != 0) return false;
    calls();
    return true;
  }

  png_structp png;
  png_infop info;

 private:
  static void fail(png_structp png, png_const_charp /*message*/) { png_longjmp(png, 1); }
  static void ignore(png_structp /*png*/, png_const_charp /*message*/) {}
  static void supply(png_structp png, png_bytep to, size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (count > rest.size()) png_longjmp(png, 1);
    std::memcpy(to, rest.data(), count);
    rest.remove_prefix(count);
    // libpng would allocate whatever a chunk's length claims, up to 2 GiB.
    if ((png_get_io_state(png) & PNG_IO_CHUNK_HDR) != 0 && png_get_uint_32(to) > rest.size())
      png_longjmp(png, 1);
  }

  std::string_view rest_;
};

}  // namespace

StoredImage decode_png(std::string_view file) {
  PngDecoder decoder(file);
  png_structp png = decoder.png;
  if (!decoder.succeeds([&] { png_read_info(png, decoder.info); })) throw BadRecord(kDamagedImage);
  const ImageSize size{png_get_image_height(png, decoder.info),
                       png_get_image_width(png, decoder.info)};
  check_image_size(size.height, size.width, kMostPixelsInAByte * std::ssize(file));

  StoredImage stored{Image(size)};
  std::vector<png_bytep> rows(size.height);
  for (int64_t y = 0; y < size.height; ++y)
    rows[y] = &stored.image.bytes[y * stored.image.row_bytes()];
  const bool has_pixels = decoder.succeeds([&] {
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    png_read_image(png, rows.data());
  });
  if (!has_pixels) throw BadRecord(kDamagedImage);

  // EXIF may follow the pixels, and damage from here on costs none of them.
  decoder.succeeds([&] { png_read_end(png, decoder.info); });
  png_uint_32 length = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, decoder.info, &length, &exif) != 0)
    stored.orientation = orientation_in_exif({reinterpret_cast<const char*>(exif), length});
  return stored;
}

}  // namespace enginebench
