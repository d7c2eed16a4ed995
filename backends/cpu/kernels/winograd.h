#pragma once

#include <cstdint>

#include "backends/cpu/kernels/product.h"

// Winograd's transforms. A patch of cells (pixels or taps) becomes values at a few points, where a
// convolution is one multiplication for each point, and the products become a patch again.
namespace enginebench::cpu {

// F(outputs, taps), along both axes of a patch or along one.
struct WinogradForm {
  int outputs;
  int taps;
  int axes;
};

inline constexpr int kWinogradFormCount = 5;
inline constexpr WinogradForm kWinogradForms[kWinogradFormCount] = {
    {4, 3, 2}, {2, 3, 2}, {2, 5, 2}, {4, 3, 1}, {4, 7, 1}};

inline constexpr int kMostWinogradPoints = 36;
// Counts of channels are multiples of this.
inline constexpr int64_t kWinogradChannels = 8;

struct Patch {
  int64_t offset;    // of its first cell, in floats
  uint64_t present;  // a bit for each cell; the others read as zero, and are not written
};

struct Patches {
  const Patch* patches;
  int64_t count;
  const int64_t* cell_offsets;
  int64_t channels;
};

// Transformed patches. The value of a column is at
//   point * point_stride + patch * patch_stride + column / run * run_stride + column % run,
// where `run` is a multiple of the vector's width.
struct Points {
  float* data;
  int64_t point_stride;
  int64_t patch_stride;
  int64_t run;
  int64_t run_stride;
  int64_t first_column = 0;  // that the patches' first channel has
};

// The weight gradient is the adjoint of the forward pass, with the same points.
struct WinogradKernels {
  void (*from_inputs)(const float* cells, const Patches& patches, const Points& to);
  void (*from_taps)(const float* cells, const Patches& patches, const Points& to);
  // Also adds the sum of all cells to `sums`, unless that is null.
  void (*from_outputs)(const float* cells, const Patches& patches, const Points& to, float* sums);
  void (*to_outputs)(const Points& from, const Patches& patches, float* cells,
                     const Epilogue& epilogue);
  void (*to_taps)(const Points& from, const Patches& patches, float* cells, bool accumulate);
};

}  // namespace enginebench::cpu
