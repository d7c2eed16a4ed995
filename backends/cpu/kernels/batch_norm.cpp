#include "backends/cpu/kernels/vectors.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

template <bool kValue>
struct Flag {
  static constexpr bool kOn = kValue;
};

// Makes a run-time switch a constant of the loops inside.
template <typename Body>
void with_flag(bool value, Body body) {
  value ? body(Flag<true>{}) : body(Flag<false>{});
}

// One pixel. The gradient must repeat the forward pass's arithmetic exactly to find its ReLU's
// mask.
struct Pixel {
  Pixel(const NormRows& in, int64_t row)
      : x(in.x + row * in.channels), mean(in.mean), scale(in.scale), beta(in.beta) {}

  float deviation(int64_t c) const { return x[c] - mean[c]; }
  float normalized(int64_t c) const { return deviation(c) * scale[c] + beta[c]; }
  template <bool kRelu>
  float masked(int64_t c, float dy) const {
    if constexpr (kRelu) return normalized(c) > 0 ? dy : 0;
    return dy;
  }

  const float* x;
  const float* mean;
  const float* scale;
  const float* beta;
};

void sum_deviations(const NormRows& in, float* sums) {
  const int64_t channels = in.channels;
  __builtin_memset(sums, 0, 2 * channels * sizeof(float));
  for (int64_t row = 0; row < in.rows; ++row) {
    const Pixel pixel(in, row);
#pragma omp simd
    for (int64_t c = 0; c < channels; ++c) {
      const float deviation = pixel.deviation(c);
      sums[c] += deviation;
      sums[channels + c] += deviation * deviation;
    }
  }
}

void normalize(const NormRows& in, const float* addend, float* y, int64_t y_stride) {
  const int64_t channels = in.channels;
  const float lowest = in.relu ? 0 : -__builtin_inff();
  with_flag(addend != nullptr, [&](auto adds) {
    for (int64_t row = 0; row < in.rows; ++row) {
      const Pixel pixel(in, row);
#pragma omp simd
      for (int64_t c = 0; c < channels; ++c) {
        float value = pixel.normalized(c);
        if constexpr (adds.kOn) value += addend[row * channels + c];
        y[row * y_stride + c] = value < lowest ? lowest : value;
      }
    }
  });
}

void sum_gradients(const NormRows& in, const float* dy, int64_t dy_stride, float* sums) {
  const int64_t channels = in.channels;
  __builtin_memset(sums, 0, 2 * channels * sizeof(float));
  with_flag(in.relu, [&](auto relu) {
    for (int64_t row = 0; row < in.rows; ++row) {
      const Pixel pixel(in, row);
#pragma omp simd
      for (int64_t c = 0; c < channels; ++c) {
        const float deviation = pixel.deviation(c);
        const float g = pixel.masked<relu.kOn>(c, dy[row * dy_stride + c]);
        sums[c] += g;
        sums[channels + c] += g * deviation;
      }
    }
  });
}

void input_gradient(const NormRows& in, const float* dy, int64_t dy_stride, const float* terms,
                    float* dx) {
  const int64_t channels = in.channels;
  with_flag(in.relu, [&](auto relu) {
    for (int64_t row = 0; row < in.rows; ++row) {
      const Pixel pixel(in, row);
#pragma omp simd
      for (int64_t c = 0; c < channels; ++c) {
        const float g = pixel.masked<relu.kOn>(c, dy[row * dy_stride + c]);
        dx[row * channels + c] =
            pixel.scale[c] * (g - terms[c] - pixel.deviation(c) * terms[channels + c]);
      }
    }
  });
}

}  // namespace

NormKernels norm_kernels() { return {sum_deviations, normalize, sum_gradients, input_gradient}; }

}  // namespace enginebench::cpu::KERNEL_TARGET
