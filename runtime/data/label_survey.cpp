#include "runtime/data/label_survey.h"

#include <cmath>
#include <utility>

#include "runtime/data/tokens.h"

namespace enginebench {

bool is_black_and_white(const Array& labels) {
  return labels.type.is_byte() && labels.shape.size() > 2 &&
         std::ranges::all_of(labels.bytes, [](std::byte each) {
           return each == std::byte{0} || each == std::byte{kMaskMark};
         });
}

void LabelSurvey::add(const std::optional<Array>& labels) {
  if (!labels || labels->shape.empty() || labels->size() == 0) return;
  const Array& y = *labels;
  if (!outline_) outline_.emplace();
  LabelOutline& outline = *outline_;
  outline.shape = std::max(outline.shape, example_in(y.shape));
  outline.are_floats |= y.type.kind == ScalarType::Kind::floating;
  const int64_t width = y.size() / y.shape[0];
  const bool marks_ones = is_black_and_white(y);
  double sum = 0;
  for (int64_t i = 0; i < y.size(); ++i) {
    double label = y[i];
    if (label == kMaskMark && marks_ones) label = 1;
    sum += label;
    if ((i + 1) % width == 0) outline.are_one_hot &= std::exchange(sum, 0) == 1;
    outline.are_binary &= label == 0 || label == 1;
    if (width > 1 && (label == kIgnoredLabel || label == kMaskMark)) continue;
    outline.are_class_numbers &= label >= 0 && label < kMostClasses && label == std::floor(label);
    if (outline.are_class_numbers) add_class(static_cast<int64_t>(label));
  }
  outline.are_one_hot &= outline.are_binary && width > 1;
}

void LabelSurvey::add_class(int64_t label) {
  LabelOutline& outline = outline_.value();
  outline.classes = std::max(outline.classes, label + 1);
  is_seen_.resize(outline.classes);
  if (!is_seen_[label]) ++outline.classes_seen;
  is_seen_[label] = true;
}

}  // namespace enginebench
