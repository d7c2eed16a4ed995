#pragma once

#include <type_traits>

#include "backends/cpu/kernels/kernels.h"

#define INLINE __attribute__((always_inline))

// What the kernels of one instruction set share. The build defines KERNEL_TARGET.
namespace enginebench::cpu::KERNEL_TARGET {

#if defined(__AVX512F__)
inline constexpr int kLanes = 16;
#elif defined(__AVX__)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

using Floats4 = float __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(4 * kLanes)));

// AVX-512 ends a row with half a vector where that is enough, as for 24 channels.
inline constexpr int kGranule = kLanes == 16 ? 8 : kLanes;
using Granule = float __attribute__((vector_size(4 * kGranule)));

template <int kCount, typename Body>
INLINE inline void unrolled(Body body) {
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) body(i);
}

template <typename Vector>
[[gnu::always_inline]] inline Vector load(const float* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename Vector>
[[gnu::always_inline]] inline void store(float* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

// The lanes of a, and then those of b, by their numbers.
template <size_t... kLane, typename Vector>
INLINE inline auto shuffled(Vector a, Vector b) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, kLane...);
#else  // GCC 11
  if constexpr (sizeof...(kLane) * sizeof(float) == sizeof a) {
    return __builtin_shuffle(a, b, decltype(a < b){kLane...});
  } else {
    return std::conditional_t<sizeof...(kLane) == 4, Floats4, Granule>{a[kLane]...};
  }
#endif
}

// For a pass that takes turns with other work, during which the hardware would fetch nothing.
INLINE inline void fetch_ahead(const auto* place) { __builtin_prefetch(place + kPiece, 0, 2); }

// Applies an epilogue to a vector, or a single float, whose place in the result is `offset`.
template <typename Vector>
INLINE inline Vector finished(const Epilogue& epilogue, Vector sum, int64_t offset,
                              int64_t column) {
  const Vector zero{};
  if (epilogue.addend != nullptr) sum += load<Vector>(epilogue.addend + offset);
  if (epilogue.bias != nullptr) sum += load<Vector>(epilogue.bias + column);
  if (epilogue.relu) sum = sum < zero ? zero : sum;
  if (epilogue.relu_output != nullptr)
    sum =
        load<Vector>(epilogue.relu_output + offset) > zero ? sum * epilogue.relu_grad_scale : zero;
  return sum;
}

// The same for a block of sums in registers. Each part passes over all of them, so that the block
// tests for it once. each_in(matrix, row stride, body) calls body(sum, its place in that matrix).
template <typename EachIn>
INLINE inline void finish_block(const Epilogue& epilogue, const float* result, int64_t row_stride,
                                EachIn each_in) {
  const auto add = [](auto& sum, const float* from) INLINE { sum += load<decltype(+sum)>(from); };
  if (epilogue.addend != nullptr) each_in(epilogue.addend, row_stride, add);
  if (epilogue.bias != nullptr) each_in(epilogue.bias, 0, add);
  if (epilogue.relu) {
    each_in(result, 0, [](auto& sum, const float* /*unused*/) INLINE {
      sum = sum < 0 ? decltype(+sum){} : sum;
    });
  }
  if (epilogue.relu_output != nullptr) {
    each_in(epilogue.relu_output, row_stride,
            [scale = epilogue.relu_grad_scale](auto& sum, const float* relu_output) INLINE {
              sum = load<decltype(+sum)>(relu_output) > 0 ? sum * scale : decltype(+sum){};
            });
  }
}

inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

Kernels kernels();

ElementwiseKernels elementwise_kernels();
MatrixKernels matrix_kernels();
LossKernels loss_kernels();
NormKernels norm_kernels();
LayerNormKernels layer_norm_kernels();
AttentionKernels attention_kernels();
DepthwiseKernels depthwise_kernels();
PoolKernels pool_kernels();
WinogradKernels winograd_kernels(int form);
TileShape tile_shape(int64_t columns);
void multiply(const Product& product);
Bf16Kernels bf16_kernels();
void finish_rows(const Rows& sums, const Finish& finish, const Selection& which);
void multiply_pairs(const Product& product, const Finish& finish);
int64_t multiply_pairs_in_cache(int64_t rounds, float* value);
void update(const Optimizer& optimizer, StepSize step, const UpdateRange& range);
int64_t multiply_add_in_registers(int64_t rounds, float* value);

}  // namespace enginebench::cpu::KERNEL_TARGET
