#pragma once

#include <cstdint>

// The one matrix kernel behind dense layers and direct convolutions, in all three directions:
//
//   C[row][0..columns) = sum over the segments of the row's tile, and k below each one's length,
//                        of A[row + segment + k] * B[segment + k][0..columns)
//
// Rows and segments come from tables, so a convolution needs no copy of its input.
namespace enginebench::cpu {

inline constexpr int kLineFloats = 16;  // of a cache line
inline constexpr int kMaxTileRows = 8;

// The block of C that the kernel holds in registers.
struct TileShape {
  int rows;
  int columns;
};

struct Segment {
  int64_t a;  // in floats
  int64_t b;  // in rows of B
  int64_t length;
};

struct SegmentRange {
  int32_t first;
  int32_t count;
};

// Rows that sum over the same segments. Entries past `rows` repeat the last row.
struct Tile {
  int32_t a[kMaxTileRows];
  int32_t c[kMaxTileRows];
  int32_t rows;
  int32_t range;
};

// The rows of B are read in whole vectors, so B needs this many readable bytes after its end.
inline constexpr int64_t kReadSlack = 64;

struct Upcoming {
  const float* data = nullptr;
  int64_t floats = 0;
};

// Applied to the sums in this order. The tensors are laid out as the result.
struct Epilogue {
  const float* addend = nullptr;  // may be the result itself
  const float* bias = nullptr;
  bool relu = false;
  const float* relu_output = nullptr;  // where it is not positive, the result is 0
  float relu_grad_scale = 1;
};

// Strides are in floats.
struct Product {
  const float* a = nullptr;
  int64_t a_row_stride = 1;
  int64_t a_depth_stride = 1;
  const float* b = nullptr;
  int64_t b_stride = 0;
  float* c = nullptr;
  int64_t c_stride = 0;
  int64_t columns = 0;  // at most the tile shape's
  int tile_rows = 0;    // the tile shape's

  const Tile* tiles = nullptr;
  int64_t tile_count = 0;
  const SegmentRange* ranges = nullptr;
  const Segment* segments = nullptr;

  Epilogue epilogue = {};

  // Hints. What a later product needs is fetched meanwhile, up to a line at each step of the depth.
  bool c_is_cached = false;
  Upcoming upcoming = {};
};

}  // namespace enginebench::cpu
