#include "runtime/data/labels.h"

#include <cmath>
#include <cstring>

#include "core/error.h"
#include "runtime/data/input_arrays.h"
#include "runtime/data/label_survey.h"
#include "runtime/data/tokens.h"

namespace enginebench {
namespace {

using Column = ExampleTable::Column;

enum class LabelForm {
  as_scored,
  one_hot,        // for a classifier
  class_numbers,  // for a binary head with a unit for each class
};

int64_t example_at(const Array& y, int64_t index) { return index / (y.size() / y.shape[0]); }

int32_t class_from_index(const Array& y, int64_t index, int64_t classes) {
  const double label = y[index];
  if (label >= 0 && label < static_cast<double>(classes) && label == std::floor(label)) {
    return static_cast<int32_t>(label);
  }
  throw bad_input(
      "example {} in {} has label {}, which is out of range; labels must be whole "
      "numbers from 0 to {}",
      example_at(y, index), y.origin, label, classes - 1);
}

int32_t class_from_one_hot(const Array& y, int64_t example, int64_t classes) {
  int32_t hot = -1;
  int64_t zeros = 0;
  for (int32_t i = 0; i < classes; ++i) {
    const double value = y[example * classes + i];
    if (value == 1) hot = i;
    if (value == 0) ++zeros;
  }
  if (hot >= 0 && zeros == classes - 1) return hot;
  throw bad_input(
      "example {} in {} is not one-hot; save class numbers or rows with a single 1, or learn the "
      "numbers with --loss=squared_error",
      example, y.origin);
}

int32_t class_of_position(const Array& y, int64_t index, int64_t classes) {
  const bool is_ignored =
      y[index] == kIgnoredLabel || (y[index] == kMaskMark && classes <= kMaskMark);
  return is_ignored ? kIgnoredLabel : class_from_index(y, index, classes);
}

float chance_at(const Array& y, int64_t index) {
  if (y[index] >= 0 && y[index] <= 1) return static_cast<float>(y[index]);
  throw bad_input(
      "example {} in {} has label {}, and binary_cross_entropy takes 0 to 1; mend it, or choose "
      "another --loss",
      example_at(y, index), y.origin, y[index]);
}

LabelForm form_of(const Array& y, const DataSpec& model) {
  const Head& head = model.heads[0];
  const bool is_alone = model.scored_heads().size() == 1;
  const int64_t wanted = model.label_count();
  const Shape shape = is_alone && head.label_shape().size() > 1 ? head.label_shape()
                      : wanted == 1                             ? Shape{}
                                                                : Shape{wanted};
  const Shape given = without_axes_of_one(example_in(y.shape));
  // A mask may also come as one row.
  if (given == without_axes_of_one(shape) || given == Shape{wanted}) return LabelForm::as_scored;
  if (wanted == 1 && head.classifies() && given.size() == 1 && given[0] <= head.width)
    return LabelForm::one_hot;
  if (is_alone && head.is_binary() && given.empty() && without_axes_of_one(shape).size() == 1)
    return LabelForm::class_numbers;
  Shape whole = shape;
  whole.insert(whole.begin(), y.shape[0]);
  throw bad_input("{} has shape {}, and {} takes labels of shape {}; check --model{}", y.origin,
                  to_string(y.shape), model.name, to_string(whole),
                  model.is_imported
                      ? fmt::format(", or choose another --loss than {}", name_of(head.loss.kind))
                      : "");
}

}  // namespace

std::vector<Column> encode_labels(const Array& y, const Array& x, const DataSpec& model) {
  const int64_t count = x.shape[0];
  if (y.shape.empty() || y.shape[0] != count) {
    throw bad_input("{} has {} examples, but {} has {} labels; use files that belong together",
                    x.origin, count, y.origin, y.shape.empty() ? 1 : y.shape[0]);
  }
  if (count == 0) throw bad_input("{} holds no labels", y.origin);
  const LabelForm form = form_of(y, model);
  const int64_t width = y.size() / count;
  const bool marks_ones = is_black_and_white(y);
  const bool are_shades = model.is_imported && holds_shades(y);

  std::vector<Column> columns;
  int64_t first = 0;
  for (const Head& head : model.scored_heads()) {
    const int64_t labels = head.label_count();
    columns.push_back({4 * labels, std::vector<std::byte>(count * labels * 4)});
    std::vector<std::byte>& bytes = columns.back().bytes.to_change();
    for (int64_t i = 0; i < count * labels; ++i) {
      const auto store = [&](auto value) { std::memcpy(&bytes[i * 4], &value, 4); };
      const int64_t at = i / labels * width + first + i % labels;
      if (form == LabelForm::one_hot) {
        store(class_from_one_hot(y, i, width));
      } else if (form == LabelForm::class_numbers) {
        store(binary_target(class_from_index(y, i / labels, labels), i % labels, labels));
      } else if (are_shades && !head.classifies() && !head.scaling) {
        store(static_cast<float>(y[at] / 255));
      } else if (head.is_binary()) {
        store(marks_ones ? static_cast<float>(y[at] > 0) : chance_at(y, at));
      } else if (!head.classifies()) {
        store(finite_value(y, at, head.scaling));
      } else if (head.bins) {
        finite_value(y, at);
        store(bin_of(y[at], *head.bins, head.width));
      } else if (head.positions == 0) {
        store(class_from_index(y, at, head.width));
      } else {
        store(marks_ones && head.width == 2 ? static_cast<int32_t>(y[at] > 0)
                                            : class_of_position(y, at, head.width));
      }
    }
    first += labels;
  }
  return columns;
}

int32_t bin_of(double label, const Bins& bins, int64_t bin_count) {
  const double bin = std::nearbyint((label - bins.lowest) / bins.width);
  return static_cast<int32_t>(std::clamp(bin, 0.0, static_cast<double>(bin_count - 1)));
}

}  // namespace enginebench
