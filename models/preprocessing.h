#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/image_size.h"

// How images and tables become a model's input. A checkpoint saves this with the weights.
namespace enginebench {

// A value becomes (value - mean) / deviation.
struct Scaling {
  double mean = 0;
  double deviation = 1;
  bool operator==(const Scaling&) const = default;
};

enum class Interpolation { bilinear, bicubic, lanczos };
inline constexpr std::array<std::string_view, 3> kInterpolationNames = {"bilinear", "bicubic",
                                                                        "lanczos"};

// A photo is resized as Pillow does it, and its middle is cut out.
struct Resizing {
  bool keeps_whole_photo() const { return crop_share == 1 && !keeps_aspect; }

  Interpolation interpolation = Interpolation::bicubic;
  double crop_share = 1;     // of each side, after resizing
  bool keeps_aspect = true;  // if not, the photo is squashed
};

// A number is scaled. A category becomes a row of zeros with a single 1.
struct TableColumn {
  int64_t width() const { return categories.empty() ? 1 : std::ssize(categories); }

  std::string name;
  std::vector<std::string> categories = {};
  Scaling scaling = {};
  double lowest = 0;  // in training
  double highest = 0;
};

enum class DecimalMark { point, comma };

struct TableSchema {
  int64_t width() const {
    int64_t sum = 0;
    for (const TableColumn& column : columns) sum += column.width();
    return sum;
  }

  std::vector<TableColumn> columns;
  std::string target;
  std::optional<DecimalMark> decimal_mark = {};  // if the user had to say
};

struct Preprocessing {
  bool takes_tubs = false;  // and not photos; the outputs are then steering and throttle
  std::optional<Crop> crop = {};
  std::optional<Trapeze> trapeze = {};
  // Whether those two come after the augmentations, which would brighten their black.
  std::optional<bool> masks_last = {};
  // Whether bytes become -1..1, and not 0..1.
  std::optional<bool> centred_pixels = {};
  bool centres_photos = false;  // if so, the first data settles that
  // Without it, photos are treated as in tf_cnn_benchmarks.
  std::optional<Resizing> resizing = {};
  // Of bytes that have become 0..1. It is empty, or has an entry for each channel.
  std::vector<Scaling> channel_scaling = {};
  std::optional<TableSchema> table = {};
  // Unset before training. False if that took floats as they were, and nobody said how they were
  // scaled.
  std::optional<bool> scaling_is_known = {};
};

}  // namespace enginebench
