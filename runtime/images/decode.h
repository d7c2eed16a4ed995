#pragma once

#include <string_view>

#include "runtime/images/image.h"

namespace enginebench {

inline constexpr int64_t kMostPixels = int64_t{1} << 26;

// A JPEG or PNG, by its content and in any of their colour spaces. Throws a BadRecord.
Image decode_image(std::string_view file);

}  // namespace enginebench
