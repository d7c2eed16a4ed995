#pragma once

#include "runtime/data/outline.h"

namespace enginebench {

// In a mask, this marks a pixel without a label. In one of 0 and 255 alone, it stands for 1.
inline constexpr int32_t kMaskMark = 255;

// Whether it has two axes or more for each example, and holds bytes of 0 and 255 alone.
bool is_black_and_white(const Array& labels);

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
};

}  // namespace enginebench
