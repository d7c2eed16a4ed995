#include <gif_lib.h>

#include <algorithm>
#include <memory>

#include "runtime/formats/images/codecs.h"

namespace enginebench {
namespace {

void check_gif(int status) {
  if (status != GIF_OK) throw BadRecord(kDamagedImage);
}

int supply_gif(GifFileType* gif, GifByteType* to, int count) {
  auto& rest = *static_cast<std::string_view*>(gif->UserData);
  const size_t copied = rest.copy(reinterpret_cast<char*>(to), count);
  rest.remove_prefix(copied);
  return static_cast<int>(copied);
}

// Returns the colour that the first frame leaves round itself.
int skip_to_first_frame(GifFileType* gif) {
  GraphicsControlBlock control = {};
  for (GifRecordType type = UNDEFINED_RECORD_TYPE; type != IMAGE_DESC_RECORD_TYPE;) {
    check_gif(DGifGetRecordType(gif, &type));
    if (type == TERMINATE_RECORD_TYPE) throw BadRecord(kDamagedImage);
    if (type != EXTENSION_RECORD_TYPE) continue;
    int code = 0;
    GifByteType* block = nullptr;
    check_gif(DGifGetExtension(gif, &code, &block));
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr)
      DGifExtensionToGCB(block[0], block + 1, &control);
    while (block != nullptr) check_gif(DGifGetExtensionNext(gif, &block));
  }
  check_gif(DGifGetImageDesc(gif));
  return std::max(control.TransparentColor, 0);
}

}  // namespace

StoredImage decode_gif(std::string_view file) {
  int error = 0;
  const auto close = [](GifFileType* gif) { DGifCloseFile(gif, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&file, supply_gif, &error));
  if (!gif) throw BadRecord(kDamagedImage);
  const int surround = skip_to_first_frame(gif.get());
  const GifImageDesc& frame = gif->Image;
  const ImageSize size{std::max(gif->SHeight, frame.Top + frame.Height),
                       std::max(gif->SWidth, frame.Left + frame.Width)};
  check_image_size(frame.Height, frame.Width);
  check_image_size(size.height, size.width);

  std::vector<GifPixelType> indexes(size.height * size.width, surround);
  // Each pass has a first row and a stride.
  using Passes = std::vector<std::pair<int, int>>;
  for (const auto& [first, stride] :
       frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int64_t y = first; y < frame.Height; y += stride)
      check_gif(
          DGifGetLine(gif.get(), &indexes[(frame.Top + y) * size.width + frame.Left], frame.Width));
  }

  const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
  if (palette == nullptr) throw BadRecord(kDamagedImage);
  StoredImage stored{Image(size)};
  uint8_t* to = stored.image.bytes.data();
  for (const GifPixelType index : indexes) {
    const GifColorType colour =
        index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
    for (const uint8_t channel : {colour.Red, colour.Green, colour.Blue}) *to++ = channel;
  }
  return stored;
}

}  // namespace enginebench
