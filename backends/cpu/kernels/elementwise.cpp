#include <initializer_list>

#include "backends/cpu/kernels/exponential.h"
#include "backends/cpu/kernels/vectors.h"
#include "core/random.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

void convert(const uint8_t* x, float* y, int64_t count, float divisor, float offset) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) y[i] = static_cast<float>(x[i]) / divisor + offset;
}

void add(const float* a, const float* b, float* y, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) y[i] = a[i] + b[i];
}

// Without calls or branches, so that loops over them vectorise.
struct SimdMath {
  using Real = float;

  // Squaring overflows where e^x does.
  INLINE static float exp(float x) {
    const float root = bounded_exp((x > 90 ? 90 : x) / 2);
    return root * root;
  }
  INLINE static float sigmoid(float x) {
    const float share = 1 / (1 + bounded_exp(-x));
    return x < kLowestExponent ? 0 : share;
  }

  INLINE static float tanh(float x) {
    const float size = __builtin_fabsf(x);
    const float square = size * size;
    const float e = bounded_exp(-2 * size);
    // Near zero, 1 - e would lose its digits.
    const float series = size - size * square * (1.0F / 3 - square * (2.0F / 15));
    return __builtin_copysignf(size < 0.1F ? series : (1 - e) / (1 + e), x);
  }
  // Formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
  INLINE static float erfc(float x) {
    const float t = 1 / (1 + 0.3275911F * __builtin_fabsf(x));
    const float series =
        (((1.061405429F * t - 1.453152027F) * t + 1.421413741F) * t - 0.284496736F) * t +
        0.254829592F;
    const float tail = series * t * exp(-x * x);
    return x < 0 ? 2 - tail : tail;
  }
  INLINE static float sqrt(float x) { return __builtin_sqrtf(x); }
};

// Apart from its loop, in which OpenMP would make an array of any struct, and then not vectorise.
template <typename Compute>
INLINE inline float at(Compute compute, const Operands<const float*>& from, int64_t i,
                       float constant) {
  return compute({from.a[i], from.b[i], from.y[i], from.dy[i], constant});
}

[[gnu::flatten]] void apply_formula(int row, Formula formula, const float* const* in,
                                    float constant, float* y, int64_t count,
                                    const float* streamed) {
  with_formula<SimdMath>(row, formula, [=](auto compute) {
    const Operands<const float*> from{in[0], in[1], in[2], in[3], nullptr};
    constexpr int kStretch = 2 * kLineFloats;
    int64_t first = 0;
    for (; first + kStretch <= count; first += kStretch) {
      for (const int line : {0, kLineFloats}) fetch_ahead(streamed + first + line);
#pragma omp simd
      for (int i = 0; i < kStretch; ++i) y[first + i] = at(compute, from, first + i, constant);
    }
#pragma omp simd if (false)  // vectors for so few would double the code
    for (int64_t i = first; i < count; ++i) y[i] = at(compute, from, i, constant);
  });
}

void apply_epilogue(const Epilogue& epilogue, float* y, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes)
    store(y + i, finished(epilogue, load<Floats>(y + i), i, 0));
  for (; i < count; ++i) y[i] = finished(epilogue, y[i], i, 0);
}

void dropout(const float* x, float* y, int64_t count, uint64_t key, int64_t first, float rate) {
  const float scale = 1 / (1 - rate);
  auto element = static_cast<uint32_t>(first);
#pragma omp simd linear(element)
  for (int64_t i = 0; i < count; ++i) {
    const float kept = x[i] * scale;
    y[i] = dropout_keeps(key, element++, rate) ? kept : 0;
  }
}

}  // namespace

ElementwiseKernels elementwise_kernels() {
  return {convert, add, apply_formula, apply_epilogue, dropout};
}

}  // namespace enginebench::cpu::KERNEL_TARGET
