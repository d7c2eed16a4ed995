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

// Elements whose channels do not wrap round. The gradient must repeat the forward pass's arithmetic
// exactly to find its ReLU's mask.
struct Run {
  float deviation(int64_t i) const { return x[i] - mean[i]; }
  float normalized(int64_t i) const { return deviation(i) * scale[i] + beta[i]; }
  template <bool kRelu>
  float masked(int64_t i, float dy) const {
    if constexpr (kRelu) return normalized(i) > 0 ? dy : 0;
    return dy;
  }

  const float* x;
  const float* mean;
  const float* scale;
  const float* beta;
};

// Calls body(run, its first element, its first channel, its length).
template <typename Body>
INLINE inline void for_each_run(const NormPiece& piece, Body body) {
  const NormPiece in = piece;  // a copy that the stores cannot alias
  int64_t channel = in.first_channel;
  for (int64_t first = 0; first < in.count; channel = 0) {
    const int64_t count = smaller(in.period - channel, in.count - first);
    const float* mean = in.settings + channel;
    body(Run{in.x + first, mean, mean + in.period, mean + 2 * in.period}, first, channel, count);
    first += count;
  }
}

void sum_deviations(const NormPiece& in, float* sums) {
  for_each_run(in, [&](Run run, int64_t /*first*/, int64_t channel, int64_t count) INLINE {
    float* plain = sums + channel;
    float* squares = plain + in.period;
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      const float deviation = run.deviation(i);
      plain[i] += deviation;
      squares[i] += deviation * deviation;
    }
  });
}

void normalize(const NormPiece& in, const float* addend, float* y) {
  const float lowest = in.relu ? 0 : -__builtin_inff();
  with_flag(addend != nullptr, [=](auto adds) {
    for_each_run(in, [=](Run run, int64_t first, int64_t /*channel*/, int64_t count) INLINE {
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) {
        float value = run.normalized(i);
        if constexpr (adds.kOn) value += addend[first + i];
        y[first + i] = value < lowest ? lowest : value;
      }
    });
  });
}

void sum_gradients(const NormPiece& in, const float* dy, float* sums) {
  with_flag(in.relu, [=](auto relu) {
    for_each_run(in, [=](Run run, int64_t first, int64_t channel, int64_t count) INLINE {
      float* plain = sums + channel;
      float* products = plain + in.period;
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) {
        const float deviation = run.deviation(i);
        const float g = run.masked<relu.kOn>(i, dy[first + i]);
        plain[i] += g;
        products[i] += g * deviation;
      }
    });
  });
}

void input_gradient(const NormPiece& in, const float* dy, const float* terms, float* dx) {
  with_flag(in.relu, [=](auto relu) {
    for_each_run(in, [=](Run run, int64_t first, int64_t channel, int64_t count) INLINE {
      const float* offsets = terms + channel;
      const float* slopes = offsets + in.period;
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) {
        const float g = run.masked<relu.kOn>(i, dy[first + i]);
        dx[first + i] = run.scale[i] * (g - offsets[i] - run.deviation(i) * slopes[i]);
      }
    });
  });
}

}  // namespace

NormKernels norm_kernels() { return {sum_deviations, normalize, sum_gradients, input_gradient}; }

}  // namespace enginebench::cpu::KERNEL_TARGET
