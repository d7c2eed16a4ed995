#pragma once

#include <algorithm>
#include <vector>

#include "backends/cpu/kernels/product.h"

namespace enginebench::cpu {

// Collects rows into tiles, keeping those of different segment ranges apart.
class TileBuilder {
 public:
  explicit TileBuilder(int tile_rows) : tile_rows_(tile_rows) {}

  void add_row(int64_t range, int64_t a, int64_t c) {
    if (range >= std::ssize(open_tile_)) open_tile_.resize(range + 1, -1);
    int64_t& open = open_tile_[range];
    if (open < 0 || tiles_[open].rows == tile_rows_) {
      open = std::ssize(tiles_);
      tiles_.push_back({{}, {}, 0, static_cast<int32_t>(range)});
    }
    Tile& tile = tiles_[open];
    std::fill(tile.a + tile.rows, std::end(tile.a), static_cast<int32_t>(a));
    std::fill(tile.c + tile.rows, std::end(tile.c), static_cast<int32_t>(c));
    ++tile.rows;
  }
  std::vector<Tile> finish() && { return std::move(tiles_); }

 private:
  int tile_rows_;
  std::vector<Tile> tiles_;
  std::vector<int64_t> open_tile_;  // for each range
};

// Numbers the distinct keys in order of appearance.
template <typename Key>
struct Classes {
  void add(const Key& key) {
    const auto known = std::ranges::find(keys, key);
    class_of.push_back(known - keys.begin());
    if (known == keys.end()) keys.push_back(key);
  }

  std::vector<Key> keys;
  std::vector<int64_t> class_of;
};

}  // namespace enginebench::cpu
