#include <csetjmp>
#include <cstdio>

#include "runtime/formats/images/codecs.h"

// These need FILE and size_t, and the second needs the first.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace enginebench {
namespace {

// One for each image, since a decoder would lend the last image's tables to one that lacks them.
class JpegDecoder {
 public:
  JpegDecoder() {
    info.err = jpeg_std_error(&errors_);
    errors_.error_exit = fail;
    errors_.emit_message = hear_warning;
    info.client_data = this;
    run([&] {
      jpeg_create_decompress(&info);
      info.progress = &progress_;
    });
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&info); }

  // libjpeg leaves `calls` by a jump, so they may own nothing.
  template <typename Calls>
  void run(Calls calls) {
    if (setjmp(failure_) != 0) throw BadRecord(kDamagedImage);
    calls();
  }

  jpeg_decompress_struct info = {};

 private:
  [[noreturn]] static void fail(j_common_ptr info) {
    std::longjmp(static_cast<JpegDecoder*>(info->client_data)->failure_, 1);
  }

  // Cameras often write stray bytes, which is a warning that costs no pixel. These do.
  static void hear_warning(j_common_ptr info, int level) {
    const int code = info->err->msg_code;
    if (level < 0 &&
        (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC ||
         code == JWRN_HUFF_BAD_CODE || code == JWRN_ARITH_BAD_CODE))
      fail(info);
  }

  // A small file of very many scans would take minutes.
  static void limit_scans(j_common_ptr info) {
    constexpr int kMostScans = 500;
    if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number > kMostScans) fail(info);
  }

  jpeg_error_mgr errors_ = {};
  jpeg_progress_mgr progress_ = {limit_scans, 0, 0, 0, 0};
  std::jmp_buf failure_ = {};
};

int orientation_of_jpeg(const jpeg_decompress_struct& info) {
  for (jpeg_saved_marker_ptr marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (block.starts_with(kExifStart)) return orientation_in_exif(block);
  }
  return 1;
}

}  // namespace

StoredImage decode_jpeg(std::string_view file) {
  JpegDecoder decoder;
  jpeg_decompress_struct& info = decoder.info;
  decoder.run([&] {
    jpeg_mem_src(&info, unsigned_bytes(file), file.size());
    jpeg_save_markers(&info, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&info, TRUE);
  });
  const ImageSize size{info.image_height, info.image_width};
  check_image_size(size.height, size.width, kMostPixelsInAByte * std::ssize(file));
  StoredImage stored{{}, orientation_of_jpeg(info)};

  const bool has_inks = info.jpeg_color_space == JCS_CMYK || info.jpeg_color_space == JCS_YCCK;
  const int64_t row_bytes = size.width * (has_inks ? 4 : 3);
  std::vector<uint8_t> pixels(size.height * row_bytes);
  decoder.run([&] {
    info.out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(&info);
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = &pixels[info.output_scanline * row_bytes];
      jpeg_read_scanlines(&info, &row, 1);
    }
    jpeg_finish_decompress(&info);
  });
  if (has_inks) {
    // Adobe's files, which are all that there are, store the light that each ink leaves.
    stored.image = from_four_channels(pixels.data(), size, [](int light, int by_black) {
      return (light * by_black + 127) / 255;
    });
  } else {
    stored.image.size = size;
    stored.image.bytes = std::move(pixels);
  }
  return stored;
}

}  // namespace enginebench
