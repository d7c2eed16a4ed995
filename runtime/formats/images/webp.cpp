#include <webp/demux.h>

#include <memory>

#include "runtime/formats/images/codecs.h"

namespace enginebench {

// The decoder of animations takes still images too.
StoredImage decode_webp(std::string_view file) {
  const WebPData data{unsigned_bytes(file), file.size()};
  int width = 0;
  int height = 0;
  WebPGetInfo(data.bytes, data.size, &width, &height);
  check_image_size(height, width);
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo canvas = {};
  uint8_t* with_alpha = nullptr;
  int milliseconds = 0;
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &canvas) == 0 ||
      WebPAnimDecoderGetNext(decoder.get(), &with_alpha, &milliseconds) == 0)
    throw BadRecord(kDamagedImage);

  StoredImage stored{from_four_channels(with_alpha, {canvas.canvas_height, canvas.canvas_width},
                                        [](uint8_t colour, uint8_t /*alpha*/) { return colour; })};
  WebPChunkIterator exif = {};
  if (WebPDemuxGetChunk(WebPAnimDecoderGetDemuxer(decoder.get()), "EXIF", 1, &exif) != 0) {
    stored.orientation =
        orientation_in_exif({reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
    WebPDemuxReleaseChunkIterator(&exif);
  }
  return stored;
}

}  // namespace enginebench
