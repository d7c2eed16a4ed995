#pragma once

#include "backends/cuda/kernels/grid.cuh"
#include "backends/cuda/kernels/packs.cuh"

// For kernels over a sliding window. A thread makes one pack of the result, so none needs an
// atomic.
namespace enginebench::cuda {

struct Range {
  __device__ int size() const { return end - first; }
  int first;
  int end;
};

inline __device__ int cell_under(const SlidingAxis& axis, int output, int tap) {
  return output * axis.stride - axis.pad_before + tap * axis.dilation;
}

// Or -1 if that is padding.
inline __device__ int cell_at(const SlidingAxis& axis, int output, int tap) {
  const int cell = cell_under(axis, output, tap);
  return cell >= 0 && cell < axis.cells ? cell : -1;
}

// The output that has this tap over this cell, or -1.
inline __device__ int output_at(const SlidingAxis& axis, int cell, int tap) {
  const int distance = cell - cell_under(axis, 0, tap);
  const int output = axis.stride == 1 ? distance : distance / axis.stride;
  return distance >= 0 && output * axis.stride == distance && output < axis.outputs ? output : -1;
}

// The cells in a pool's window, without the padding.
inline __device__ Range cells_of(const SlidingAxis& axis, int output) {
  return {std::max(cell_under(axis, output, 0), 0),
          std::min(cell_under(axis, output, axis.size), axis.cells)};
}

// The outputs of a pool whose windows hold a cell.
inline __device__ Range outputs_over(const SlidingAxis& axis, int cell) {
  const int padded = cell + axis.pad_before;
  return {padded < axis.size ? 0 : (padded - axis.size) / axis.stride + 1,
          std::min(padded / axis.stride + 1, axis.outputs)};
}

struct Place {
  int64_t n;
  int h;
  int w;
  int64_t channel;
};

// A tensor [n, height, width, channels].
struct Image {
  constexpr int64_t size() const { return int64_t{height} * width * channels; }
  __device__ int64_t index(const Place& at) const {
    return ((at.n * height + at.h) * width + at.w) * channels + at.channel;
  }
  __device__ Place place(int64_t index) const {
    const int64_t pixel = index / channels;
    const int64_t row = pixel / width;
    return {row / height, static_cast<int>(row % height), static_cast<int>(pixel % width),
            index % channels};
  }

  int height;
  int width;
  int64_t channels;
};

constexpr Image input_of(const Sliding& sliding) {
  return {sliding.height.cells, sliding.width.cells, sliding.channels};
}
constexpr Image output_of(const Sliding& sliding, int64_t channels) {
  return {sliding.height.outputs, sliding.width.outputs, channels};
}

inline __device__ uint8_t tap_number(const Sliding& sliding, const Place& cell,
                                     const Place& output) {
  const int h = cell.h - cell_under(sliding.height, output.h, 0);
  const int w = cell.w - cell_under(sliding.width, output.w, 0);
  return static_cast<uint8_t>(h * sliding.width.size + w);
}

inline __device__ float cell_count(const Sliding& sliding, const Place& output) {
  return static_cast<float>(cells_of(sliding.height, output.h).size() *
                            cells_of(sliding.width, output.w).size());
}

template <typename Visit>
__device__ void for_each_place(Range rows, Range columns, const Place& origin, Visit visit) {
  for (int h = rows.first; h < rows.end; ++h) {
    for (int w = columns.first; w < columns.end; ++w) visit(Place{origin.n, h, w, origin.channel});
  }
}

template <typename Visit>
__device__ void for_each_cell(const Sliding& sliding, const Place& output, Visit visit) {
  for_each_place(cells_of(sliding.height, output.h), cells_of(sliding.width, output.w), output,
                 visit);
}

template <typename Visit>
__device__ void for_each_output(const Sliding& sliding, const Place& cell, Visit visit) {
  for_each_place(outputs_over(sliding.height, cell.h), outputs_over(sliding.width, cell.w), cell,
                 visit);
}

}  // namespace enginebench::cuda
