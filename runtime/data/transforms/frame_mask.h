#pragma once

#include <span>
#include <vector>

#include "models/preprocessing.h"

namespace enginebench {

// What Donkey Car's CROP and TRAPEZE leave of a frame. The rest is blacked out.
class FrameMask {
 public:
  FrameMask(ImageSize size, const Preprocessing& preprocessing);

  bool keeps_all() const { return rows_.empty(); }
  // The pixels may be of any type whose zero is all zero bytes.
  void apply(std::span<std::byte> pixels) const;

  // The columns that a row keeps, with both ends. It keeps none if `last` is below `first`.
  struct Row {
    int64_t first;
    int64_t last;
  };

 private:
  int64_t width_;
  std::vector<Row> rows_;
};

}  // namespace enginebench
