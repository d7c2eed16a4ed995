#include "backends/cpu/kernels/target.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

constexpr int kLineFloats = 16;

// As many sums as leave registers for a row of B and a value of A.
constexpr TileShape kMainShape = kLanes == 16 ? TileShape{6, 64} : TileShape{6, 2 * kLanes};
#if defined(__AVX512F__)
constexpr TileShape kThreeVectorShape{8, 48};
#elif defined(__FMA__)
constexpr TileShape kThreeVectorShape{4, 24};
#else
constexpr TileShape kThreeVectorShape = kMainShape;  // each product needs a register of its own
#endif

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

  INLINE void add_multiple(float factor, const Row& other) {
    const Floats factors = factor - Floats{};
    unrolled<kWhole>([&](int i) INLINE { whole[i] += factors * other.whole[i]; });
    if constexpr (kHasHalf) half += low_half(factors) * other.half;
  }

  template <typename Vector>
  INLINE static auto low_half(Vector vector) {
    return __builtin_shufflevector(vector, vector, 0, 1, 2, 3, 4, 5, 6, 7);
  }
};

template <typename Vector>
INLINE inline void finish(const Product& p, Vector sum, int64_t row_offset, int64_t column) {
  store(p.c + row_offset + column, finished(p, sum, row_offset + column, column));
}

[[gnu::noinline]] void finish_ragged(const Product& p, const Tile& tile, const float* sums,
                                     int64_t sums_step) {
  for (int r = 0; r < tile.rows; ++r, sums += sums_step) {
    const int64_t offset = tile.c[r] * p.c_step;
    int64_t column = 0;
    for (; column + 4 <= p.columns; column += 4) {
      finish(p, load<Floats4>(sums + column), offset, column);
    }
    for (; column < p.columns; ++column) finish(p, sums[column], offset, column);
  }
}

template <int kRows, int kColumns>
[[gnu::noinline]] void multiply_tile(const Product& product, const Tile& tile) {
  Row<kColumns> sums[kRows];
  const float* a[kRows];
  unrolled<kRows>([&](int r) INLINE {
    sums[r].each([](auto& sum, int /*column*/) INLINE { sum = decltype(+sum){}; });
    a[r] = product.a + tile.a[r] * product.a_row_step;
    // The sums take long enough to hide a trip to memory.
    const int64_t offset = tile.c[r] * product.c_step;
    unrolled<(kColumns + kLineFloats - 1) / kLineFloats>([&](int line) INLINE {
      __builtin_prefetch(product.c + offset + line * kLineFloats, 1);
      if (product.gate != nullptr) __builtin_prefetch(product.gate + offset + line * kLineFloats);
      if (product.addend != nullptr)
        __builtin_prefetch(product.addend + offset + line * kLineFloats);
    });
  });

  const SegmentRange range = product.ranges[tile.range];
  const Segment* const end = product.segments + range.first + range.count;
  for (const Segment* segment = end - range.count; segment != end; ++segment) {
    const int64_t a_step = product.a_depth_step;
    const int64_t b_step = product.b_step;
    const float* b = product.b + segment->b * b_step;
    const float* const b_end = b + segment->length * b_step;
    for (int64_t k = segment->a; b != b_end; k += a_step, b += b_step) {
      // Keeps the compiler from giving each row a pointer of its own to advance.
      asm("" : "+r"(k));
      Row<kColumns> b_row;
      b_row.each([&](auto& part, int column) INLINE { part = load<decltype(+part)>(b + column); });
      unrolled<kRows>([&](int r) INLINE { sums[r].add_multiple(a[r][k], b_row); });
    }
  }

  if (product.columns < kColumns) {
    float spilled[kRows][kColumns];
    unrolled<kRows>([&](int r) INLINE {
      sums[r].each([&](auto sum, int column) INLINE { store(&spilled[r][column], sum); });
    });
    finish_ragged(product, tile, spilled[0], kColumns);
    return;
  }
  const Product p = product;  // a copy that the stores cannot alias
  const int rows = tile.rows;
  unrolled<kRows>([&](int r) INLINE {
    if (r >= rows) return;
    const int64_t offset = tile.c[r] * p.c_step;
    sums[r].each([&](auto sum, int column) INLINE { finish(p, sum, offset, column); });
  });
}

template <int kRows, int kColumns>
void multiply_tiles(const Product& product) {
  if constexpr (kColumns > kGranule) {
    if (product.columns <= kColumns - kGranule) {
      return multiply_tiles<kRows, kColumns - kGranule>(product);
    }
  }
  for (const Tile* tile = product.tiles; tile != product.tiles + product.tile_count; ++tile) {
    if (tile->rows > kRows / 2) {
      multiply_tile<kRows, kColumns>(product, *tile);
    } else {
      multiply_tile<kRows / 2, kColumns>(product, *tile);
    }
  }
}

}  // namespace

TileShape tile_shape(int64_t columns) {
  const bool three_vectors_suit =
      kThreeVectorShape.columns < kMainShape.columns && columns <= kThreeVectorShape.columns;
  const bool only_three_divide =
      columns % kThreeVectorShape.columns == 0 && columns % kMainShape.columns != 0;
  return three_vectors_suit || only_three_divide ? kThreeVectorShape : kMainShape;
}

void multiply(const Product& product) {
  if (product.tile_rows == kMainShape.rows) {
    multiply_tiles<kMainShape.rows, kMainShape.columns>(product);
    return;
  }
  multiply_tiles<kThreeVectorShape.rows, kThreeVectorShape.columns>(product);
}

}  // namespace enginebench::cpu::KERNEL_TARGET
