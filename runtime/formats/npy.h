#pragma once

#include "runtime/formats/array.h"

namespace enginebench {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Reads versions 1 to 3, of any plain number type, byte order and axis order.
Shape read_npy_shape(ByteSource& source);
Array read_npy(ByteSource& source, const MemoryBudget& budget);

// What precedes the data of an array, whose type NumPy spells as in "<f4".
std::string npy_header(std::string_view type, const Shape& shape);

}  // namespace enginebench
