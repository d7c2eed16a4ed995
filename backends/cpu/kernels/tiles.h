#pragma once

#include "backends/cpu/kernels/vectors.h"

// The loops of the tile kernel. A `Kind` of product gives add_step, fetch_result and store_result,
// and the last two are passed the `target`.
namespace enginebench::cpu::KERNEL_TARGET {

// As many sums as leave registers for a row of B and a value of A.
#if defined(__AVX512F__) || defined(KERNEL_WIDE_TILES)
inline constexpr TileShape kMainShape{6, 4 * kLanes};
inline constexpr TileShape kThreeVectorShape{8, 3 * kLanes};
#elif defined(__FMA__)
inline constexpr TileShape kMainShape{6, 2 * kLanes};
inline constexpr TileShape kThreeVectorShape{4, 3 * kLanes};
#else
inline constexpr TileShape kMainShape{6, 2 * kLanes};
inline constexpr TileShape kThreeVectorShape =
    kMainShape;  // each product needs a register of its own
#endif

INLINE inline void add_product(Floats& sum, Floats a, Floats b) {
#if defined(__FMA__) && !defined(__AVX512F__)
  // A tile fills all 16 registers. GCC would move sums between them, and load B for each product.
  asm("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
#else
  sum += a * b;
#endif
}

template <int kColumns>
struct Row {
  static constexpr int kWhole = kColumns / kLanes;
  static constexpr bool kHasHalf = kColumns % kLanes != 0;

  Floats whole[kWhole > 0 ? kWhole : 1];
  Granule half;

  // Calls body(vector, its first column).
  template <typename Body>
  INLINE void each(Body body) {
    unrolled<kWhole>([&](int i) INLINE { body(whole[i], i * kLanes); });
    if constexpr (kHasHalf) body(half, kWhole * kLanes);
  }

  INLINE static Row at(const float* values) {
    Row row;
    row.each([&](auto& part, int column) INLINE { part = load<decltype(+part)>(values + column); });
    return row;
  }

  INLINE void clear() {
    each([](auto& sum, int /*column*/) INLINE { sum = decltype(+sum){}; });
  }

  INLINE void add_multiple(Floats factors, const Row& other) {
    unrolled<kWhole>([&](int i) INLINE { add_product(whole[i], factors, other.whole[i]); });
    if constexpr (kHasHalf) half += low_half(factors) * other.half;
  }

  template <typename Vector>
  INLINE static auto low_half(Vector vector) {
    return shuffled<0, 1, 2, 3, 4, 5, 6, 7>(vector, vector);
  }
};

template <int kRows, int kColumns>
INLINE inline void spill(Row<kColumns> (&sums)[kRows], float (&to)[kRows][kColumns]) {
  unrolled<kRows>([&](int r) INLINE {
    sums[r].each([&](auto sum, int column) INLINE { store(&to[r][column], sum); });
  });
}

// Memory to fetch while a tile is summed, a little at each step of its depth.
struct Fetch {
  const char* next;
  int64_t stride;
};

template <typename Kind, int kRows, int kColumns>
INLINE inline void multiply_tile(const Product& product, const Tile& tile, Fetch fetch,
                                 const auto&... target) {
  Row<kColumns> sums[kRows];
  const float* a[kRows];
  unrolled<kRows>([&](int r) INLINE {
    sums[r].clear();
    a[r] = product.a + tile.a[r] * product.a_row_stride;
  });
  // The sums take long enough to hide a trip to memory.
  if (!product.c_is_cached) Kind::template fetch_result<kRows, kColumns>(product, tile, target...);

  const SegmentRange range = product.ranges[tile.range];
  const Segment* const end = product.segments + range.first + range.count;
  for (const Segment* segment = end - range.count; segment != end; ++segment) {
    const int64_t a_stride = product.a_depth_stride;
    const int64_t b_stride = product.b_stride;
    const float* b = product.b + segment->b * b_stride;
    const float* const b_end = b + segment->length * b_stride;
    int64_t k = segment->a;
    const auto add_one = [&]() INLINE {
      // Keeps the compiler from giving each row a pointer of its own to advance.
      asm("" : "+r"(k), "+r"(b));
      Kind::add_step(sums, a, k, b);
      k += a_stride;
      b += b_stride;
    };
    if (segment->length % 2 != 0) add_one();
    while (b != b_end) {
      unrolled<2>([&](int /*half*/) INLINE {
        __builtin_prefetch(fetch.next, 0, 2);
        fetch.next += fetch.stride;
        add_one();
      });
    }
  }
  Kind::store_result(product, tile, sums, target...);
}

template <typename Kind, int kRows, int kColumns>
[[gnu::noinline]] void multiply_short_tile(const Product& product, const Tile& tile, Fetch fetch,
                                           const auto&... target) {
  multiply_tile<Kind, kRows, kColumns>(product, tile, fetch, target...);
}

inline int64_t usual_depth(const Product& product) {
  const SegmentRange range = product.ranges[product.tiles[product.tile_count / 2].range];
  int64_t depth = 0;
  for (int32_t i = 0; i < range.count; ++i) depth += product.segments[range.first + i].length;
  return depth;
}

template <typename Kind, int kRows, int kColumns>
[[gnu::noinline]] void multiply_tiles(const Product& product, const auto&... target) {
  if constexpr (kColumns > kGranule) {
    if (product.columns <= kColumns - kGranule) {
      return multiply_tiles<Kind, kRows, kColumns - kGranule>(product, target...);
    }
  }
  Fetch fetch{reinterpret_cast<const char*>(product.b), 0};
  const int64_t depth = product.upcoming.floats > 0 ? usual_depth(product) : 0;
  if (depth > 0) {
    const int64_t stride = (4 * product.upcoming.floats - 1) / (product.tile_count * depth) + 1;
    fetch = {reinterpret_cast<const char*>(product.upcoming.data),
             smaller(stride, 4 * kLineFloats)};
  }
  // Fewer than eight sums would wait for each other, and save no time.
  constexpr int kShortRows = kColumns <= 2 * kLanes && kRows > 4 ? 4 : kRows / 2;
  for (const Tile* tile = product.tiles; tile != product.tiles + product.tile_count; ++tile) {
    if (tile->rows > kShortRows) {
      multiply_tile<Kind, kRows, kColumns>(product, *tile, fetch, target...);
    } else {
      multiply_short_tile<Kind, kShortRows, kColumns>(product, *tile, fetch, target...);
    }
    fetch.next += fetch.stride * depth;
  }
}

template <typename Kind>
INLINE inline void multiply_all(const Product& product, const auto&... target) {
  if (product.tile_rows == kMainShape.rows)
    return multiply_tiles<Kind, kMainShape.rows, kMainShape.columns>(product, target...);
  multiply_tiles<Kind, kThreeVectorShape.rows, kThreeVectorShape.columns>(product, target...);
}

}  // namespace enginebench::cpu::KERNEL_TARGET
