#pragma once

#include <string>
#include <string_view>

#include "runtime/formats/images/image.h"

namespace enginebench {

// A JPEG, PNG, WebP, BMP, GIF or TIFF, by its content. The result is upright, and has the values
// that the file stores: gamma, colour profiles and transparency are not applied. Of several frames
// or pages it is the first. Throws a BadRecord.
Image decode_image(std::string_view file);

bool has_image_name(const std::string& name);

}  // namespace enginebench
