#include "runtime/data/label_survey.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "runtime/data/data_spec.h"
#include "runtime/data/tokens.h"

namespace enginebench {

bool is_black_and_white(const Array& labels) {
  return labels.type.is_byte() && labels.shape.size() > 2 &&
         std::ranges::all_of(labels.bytes, [](std::byte each) {
           return each == std::byte{0} || each == std::byte{kMaskMark};
         });
}

bool holds_shades(const Array& labels) {
  const auto is_shade = [](std::byte each) {
    return each >= std::byte{kMostUsualClassesOfPixels} && each != std::byte{kMaskMark};
  };
  const auto is_white = [](std::byte each) { return each == std::byte{kMaskMark}; };
  return labels.type.is_byte() && without_axes_of_one(example_in(labels.shape)).size() >= 2 &&
         (std::ranges::any_of(labels.bytes, is_shade) ||
          (std::ranges::any_of(labels.bytes, is_white) && is_black_and_white(labels)));
}

void RunningSpread::add(double value) {
  if (!std::isfinite(value)) return;
  const double distance = value - mean_;
  mean_ += distance / ++count_;
  squares_ += distance * (value - mean_);
}

Scaling RunningSpread::result() const {
  return {mean_, std::sqrt(squares_ / std::max(count_, 1.0))};
}

bool is_far_from_unit_scale(const Scaling& spread) {
  constexpr double kLargest = 10;
  constexpr double kLeastDeviation = 0.01;
  return std::max(std::abs(spread.mean), spread.deviation) > kLargest ||
         (spread.deviation > 0 && spread.deviation < kLeastDeviation);
}

std::string describe_labels(const Scaling& spread) {
  return fmt::format("the labels have a mean of {:g} and a deviation of {:g}", spread.mean,
                     spread.deviation);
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
    spread_.add(label);
    if (label == kMaskMark && marks_ones) label = 1;
    sum += label;
    if ((i + 1) % width == 0) outline.are_one_hot &= std::exchange(sum, 0) == 1;
    outline.are_binary &= label == 0 || label == 1;
    if (width > 1 && (label == kIgnoredLabel || label == kMaskMark)) continue;
    outline.are_class_numbers &= label >= 0 && label < kMostClasses && label == std::floor(label);
    if (outline.are_class_numbers) add_class(static_cast<int64_t>(label));
  }
  outline.are_one_hot &= outline.are_binary && width > 1;
  outline.are_shades |= holds_shades(y);
  outline.spread = spread_.result();
}

void LabelSurvey::add_class(int64_t label) {
  LabelOutline& outline = outline_.value();
  outline.classes = std::max(outline.classes, label + 1);
  is_seen_.resize(outline.classes);
  if (!is_seen_[label]) ++outline.classes_seen;
  is_seen_[label] = true;
}

}  // namespace enginebench
