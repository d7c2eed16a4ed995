#include "backends/cpu/kernels/tiles.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

template <typename Vector>
INLINE inline void finish(const Product& p, Vector sum, int64_t row_offset, int64_t column) {
  store(p.c + row_offset + column, finished(p.epilogue, sum, row_offset + column, column));
}

[[gnu::noinline]] void finish_ragged(const Product& p, const Tile& tile, const float* sums,
                                     int64_t sums_stride) {
  for (int r = 0; r < tile.rows; ++r, sums += sums_stride) {
    const int64_t offset = tile.c[r] * p.c_stride;
    int64_t column = 0;
    for (; column + 4 <= p.columns; column += 4) {
      finish(p, load<Floats4>(sums + column), offset, column);
    }
    for (; column < p.columns; ++column) finish(p, sums[column], offset, column);
  }
}

template <int kRows, int kColumns>
INLINE inline void finish_tile(const Product& p, const Tile& tile, Row<kColumns> (&sums)[kRows]) {
  const auto each_in = [&](auto* matrix, int64_t row_stride, auto body) INLINE {
    unrolled<kRows>([&](int r) INLINE {
      auto* row = matrix + tile.c[r] * row_stride;
      sums[r].each([&](auto& sum, int column) INLINE { body(sum, row + column); });
    });
  };
  const int64_t c_stride = p.c_stride;
  finish_block(p.epilogue, p.c, c_stride, each_in);
  each_in(p.c, c_stride, [](auto sum, float* to) INLINE { store(to, sum); });
}

template <int kRows, int kColumns>
INLINE inline void fetch_rows(const float* matrix, int64_t row_stride, const Tile& tile) {
  if (matrix == nullptr) return;
  unrolled<kRows>([&](int r) INLINE {
    unrolled<(kColumns + kLineFloats - 1) / kLineFloats>([&](int line) INLINE {
      __builtin_prefetch(matrix + tile.c[r] * row_stride + line * kLineFloats);
    });
  });
}

struct FloatProduct {
  template <int kRows, int kColumns>
  INLINE static void add_step(Row<kColumns> (&sums)[kRows], const float* const* a, int64_t k,
                              const float* b) {
    const auto b_row = Row<kColumns>::at(b);
    unrolled<kRows>([&](int r) INLINE { sums[r].add_multiple(a[r][k] - Floats{}, b_row); });
  }

  template <int kRows, int kColumns>
  INLINE static void fetch_result(const Product& product, const Tile& tile) {
    fetch_rows<kRows, kColumns>(product.c, product.c_stride, tile);
    fetch_rows<kRows, kColumns>(product.epilogue.relu_output, product.c_stride, tile);
    if (product.epilogue.addend != product.c)
      fetch_rows<kRows, kColumns>(product.epilogue.addend, product.c_stride, tile);
  }

  template <int kRows, int kColumns>
  INLINE static void store_result(const Product& product, const Tile& tile,
                                  Row<kColumns> (&sums)[kRows]) {
    if (product.columns == kColumns) return finish_tile(product, tile, sums);
    float spilled[kRows][kColumns];
    spill(sums, spilled);
    finish_ragged(product, tile, spilled[0], kColumns);
  }
};

// A lone row, as at batch 1, is limited by reading B. Parts of its depth are summed side by side,
// as several streams come from memory faster than one, and their sums do not wait for each other.
template <int kColumns>
void multiply_row(const Product& product) {
  if constexpr (kColumns > kGranule) {
    if (product.columns <= kColumns - kGranule) return multiply_row<kColumns - kGranule>(product);
  }
  constexpr int kChains = 4;
  constexpr int kStepsAhead = 4;
  const Tile& tile = *product.tiles;
  const int64_t a_stride = product.a_depth_stride;
  const int64_t b_stride = product.b_stride;
  Row<kColumns> chains[kChains];
  unrolled<kChains>([&](int i) INLINE { chains[i].clear(); });
  const SegmentRange range = product.ranges[tile.range];
  for (int32_t index = range.first; index < range.first + range.count; ++index) {
    const Segment segment = product.segments[index];
    const float* a = product.a + (tile.a[0] * product.a_row_stride + segment.a);
    const float* b = product.b + segment.b * b_stride;
    const auto add = [&](int chain, int64_t k) INLINE {
      unrolled<(kColumns + kLineFloats - 1) / kLineFloats>([&](int line) INLINE {
        __builtin_prefetch(b + (k + kStepsAhead) * b_stride + line * kLineFloats);
      });
      chains[chain].add_multiple(a[k * a_stride] - Floats{}, Row<kColumns>::at(b + k * b_stride));
    };
    const int64_t part = segment.length / kChains;
    for (int64_t k = 0; k < part; ++k)
      unrolled<kChains>([&](int chain) INLINE { add(chain, chain * part + k); });
    for (int64_t k = kChains * part; k < segment.length; ++k) add(0, k);
  }
  Row<kColumns> sums[1] = {chains[0]};
  unrolled<kChains - 1>([&](int i) INLINE { sums[0].add_multiple(1 - Floats{}, chains[i + 1]); });
  FloatProduct::store_result(product, tile, sums);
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
  constexpr int kMostColumns = kMainShape.columns > kThreeVectorShape.columns
                                   ? kMainShape.columns
                                   : kThreeVectorShape.columns;
  if (product.tile_count == 1 && product.tiles->rows == 1)
    return multiply_row<kMostColumns>(product);
  multiply_all<FloatProduct>(product);
}

}  // namespace enginebench::cpu::KERNEL_TARGET
