#pragma once

#include "runtime/data/outline.h"

namespace enginebench {

// In a mask, this marks a pixel without a label. In one of 0 and 255 alone, it stands for 1.
inline constexpr int32_t kMaskMark = 255;

// More values than this in a mask for one channel are shades of grey.
inline constexpr int64_t kMostUsualClassesOfPixels = 32;

// Whether it has two axes or more for each example, and holds bytes of 0 and 255 alone.
bool is_black_and_white(const Array& labels);

// Whether each example's labels are an image of bytes, and not a mask with a few small numbers.
bool holds_shades(const Array& labels);

// The mean and the deviation of the finite numbers that it is given.
class RunningSpread {
 public:
  void add(double value);
  Scaling result() const;

 private:
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;  // of the distances from the mean
};

// Whether labels with that spread are too large, or too close together, for a new network to learn.
bool is_far_from_unit_scale(const Scaling& spread);
// "the labels have a mean of ... and a deviation of ..."
std::string describe_labels(const Scaling& spread);

// Looks at the labels of one part after another.
class LabelSurvey {
 public:
  void add(const std::optional<Array>& labels);
  // Unset if no part had any.
  const std::optional<LabelOutline>& outline() const { return outline_; }

 private:
  void add_class(int64_t label);

  std::optional<LabelOutline> outline_;
  std::vector<bool> is_seen_;
  RunningSpread spread_;
};

}  // namespace enginebench
