#pragma once

#include "backends/cpu/kernels/vectors.h"

// Loops along one row, in whole vectors and then in single floats. A body takes a zero of the type
// to use, and a column.
namespace enginebench::cpu::KERNEL_TARGET {

template <typename Body>
INLINE inline void for_each_column(int64_t count, Body body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(Floats{}, i);
  for (; i < count; ++i) body(0.0F, i);
}

// Combines the lanes in halves, which keeps the wait short.
template <typename Vector, typename Combine>
INLINE inline float fold_lanes(Vector v, Combine combine) {
  if constexpr (sizeof v == 64) {
    return fold_lanes(combine(shuffled<0, 1, 2, 3, 4, 5, 6, 7>(v, v),
                              shuffled<8, 9, 10, 11, 12, 13, 14, 15>(v, v)),
                      combine);
  } else if constexpr (sizeof v == 32) {
    return fold_lanes(combine(shuffled<0, 1, 2, 3>(v, v), shuffled<4, 5, 6, 7>(v, v)), combine);
  } else {
    const Vector pairs = combine(v, shuffled<2, 3, 0, 1>(v, v));
    return combine(pairs[0], pairs[1]);
  }
}

template <typename Term, typename Combine>
INLINE inline float fold_row(int64_t count, float start, Term term, Combine combine) {
  Floats even = start - Floats{};
  Floats odd = even;
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    even = combine(even, term(Floats{}, i));
    odd = combine(odd, term(Floats{}, i + kLanes));
  }
  for (; i + kLanes <= count; i += kLanes) even = combine(even, term(Floats{}, i));
  float all = fold_lanes(combine(even, odd), combine);
  for (; i < count; ++i) all = combine(all, term(0.0F, i));
  return all;
}

template <typename Term>
INLINE inline float row_sum(int64_t count, Term term) {
  return fold_row(count, 0, term, [](auto a, auto b) INLINE { return a + b; });
}

template <typename Term>
INLINE inline float row_max(int64_t count, Term term) {
  return fold_row(count, -__builtin_inff(), term,
                  [](auto a, auto b) INLINE { return b > a ? b : a; });
}

// The values at a column, in the type of `zero`.
template <typename Vector>
INLINE inline Vector at(Vector /*zero*/, const float* values, int64_t column) {
  return load<Vector>(values + column);
}

}  // namespace enginebench::cpu::KERNEL_TARGET
