#include "runtime/data/encoding.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/error.h"
#include "runtime/data/tokens.h"
#include "runtime/data/transforms/donkey_style.h"

namespace enginebench {
namespace {

using Column = ExampleTable::Column;

// A grey image needs no axis for its channel.
Shape shape_of_example(Shape shape) {
  if (!shape.empty()) shape.erase(shape.begin());
  if (shape.size() == 2) shape.push_back(1);
  return shape;
}

void check_input_shape(const Array& x, const DataSpec& model) {
  if (x.shape.empty() || x.size() == 0) {
    throw bad_input("{} holds no examples: its shape is {}", x.origin, to_string(x.shape));
  }
  if (takes_examples(model, x.shape)) return;
  if (!model.takes_images()) {
    throw bad_input("{} has shape {}, and {} takes {} values for each example; check --model",
                    x.origin, to_string(x.shape), model.name, model.input_shape[0]);
  }
  const Shape example = shape_of_example(x.shape);
  const bool only_size_differs = example.size() == 3 && example[2] == model.input_shape[2];
  throw bad_input("{} has shape {}, and {} takes images of {}; {}", x.origin, to_string(x.shape),
                  model.name, to_string(model.input_shape),
                  only_size_differs ? fmt::format("resize them, or train with --image_size={}x{}",
                                                  example[0], example[1])
                                    : "save them as [n, height, width, channel], or check --model");
}

float finite_value(const Array& array, int64_t index, const std::optional<Scaling>& scaling = {}) {
  float value = 0;
  if (scaling) {
    value = static_cast<float>((array[index] - scaling->mean) / scaling->deviation);
  } else if (array.type.is_native_float()) {
    std::memcpy(&value, &array.bytes[index * 4], 4);
  } else {
    value = static_cast<float>(array[index]);
  }
  if (std::isfinite(value)) return value;
  throw bad_input("example {} in {} holds {}, which is not finite in fp32; remove or mend it",
                  index / (array.size() / array.shape[0]), array.origin, array[index]);
}

Column encode_inputs(Array x, const MemoryBudget& budget) {
  const int64_t count = x.size();
  if (x.type.kind == ScalarType::Kind::boolean) {
    for (std::byte& value : x.bytes) value = value != std::byte{0} ? std::byte{255} : value;
  }
  if (x.type.is_byte()) return {count / x.shape[0], std::move(x.bytes)};
  // Other integers might be pixels to scale or values to keep, and a wrong guess trains badly.
  if (x.type.kind != ScalarType::Kind::floating) {
    throw bad_input(
        "{} holds {}; save it as uint8, which is divided by 255, or as floats, which "
        "are taken as they are",
        x.origin, x.type.name());
  }
  Column column{count / x.shape[0] * 4, {}};
  if (x.type.is_native_float()) {
    for (int64_t i = 0; i < count; ++i) finite_value(x, i);
    column.bytes = std::move(x.bytes);
    return column;
  }
  budget.require(count * 4, x.origin);
  column.bytes.resize(count * 4);
  for (int64_t i = 0; i < count; ++i) {
    const float value = finite_value(x, i);
    std::memcpy(&column.bytes[i * 4], &value, 4);
  }
  return column;
}

int32_t class_from_index(const Array& y, int64_t example, int64_t classes) {
  const double label = y[example];
  if (label >= 0 && label < static_cast<double>(classes) && label == std::floor(label)) {
    return static_cast<int32_t>(label);
  }
  throw bad_input(
      "example {} in {} has label {}, which is out of range; labels must be whole "
      "numbers from 0 to {}",
      example, y.origin, label, classes - 1);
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
  throw bad_input("example {} in {} is not one-hot; save class numbers, or rows with a single 1",
                  example, y.origin);
}

}  // namespace

std::vector<Column> encode_labels(const Array& y, const Array& x, const DataSpec& model) {
  const int64_t count = x.shape[0];
  if (y.shape.empty() || y.shape[0] != count) {
    throw bad_input("{} has {} examples, but {} has {} labels; use files that belong together",
                    x.origin, count, y.origin, y.shape.empty() ? 1 : y.shape[0]);
  }
  const int64_t wanted = model.label_count();
  const int64_t width = y.size() / count;
  const bool one_hot =
      wanted == 1 && model.classifies() && width > 1 && width <= model.heads[0].width;
  if (y.shape.size() > 2 || (width != wanted && !one_hot)) {
    throw bad_input("{} has shape {}, and {} takes labels of shape {}; check --model", y.origin,
                    to_string(y.shape), model.name,
                    to_string(wanted == 1 ? Shape{count} : Shape{count, wanted}));
  }

  std::vector<Column> columns;
  int64_t first = 0;
  for (const Head& head : model.heads) {
    const int64_t labels = head.label_count();
    Column& column =
        columns.emplace_back(Column{4 * labels, std::vector<std::byte>(count * labels * 4)});
    for (int64_t i = 0; i < count * labels; ++i) {
      const auto store = [&](auto value) { std::memcpy(&column.bytes[i * 4], &value, 4); };
      const int64_t at = i / labels * wanted + first + i % labels;
      if (!head.classifies()) {
        store(finite_value(y, at, head.scaling));
      } else if (head.bins) {
        finite_value(y, at);
        store(bin_of(y[at], *head.bins, head.width));
      } else {
        store(one_hot ? class_from_one_hot(y, i, width) : class_from_index(y, i, head.width));
      }
    }
    first += labels;
  }
  return columns;
}

bool takes_examples(const DataSpec& model, const Shape& shape) {
  if (model.takes_tokens()) return shape.size() == 2;
  const Shape example = shape_of_example(shape);
  return model.takes_images() ? example == model.input_shape
                              : claimed_bytes(example, 1) == model.input_shape[0];
}

int32_t bin_of(double label, const Bins& bins, int64_t bin_count) {
  const double bin = std::nearbyint((label - bins.lowest) / bins.width);
  return static_cast<int32_t>(std::clamp(bin, 0.0, static_cast<double>(bin_count - 1)));
}

ExampleTable encode(LabelledArrays part, const DataSpec& model, bool with_targets,
                    const MemoryBudget& budget) {
  if (model.takes_tokens()) {
    std::vector<Column> columns = encode_tokens(part, model, with_targets, budget);
    if (with_targets && model.heads.front().positions == 0)
      std::ranges::move(encode_labels(part.y.value(), part.x, model), std::back_inserter(columns));
    return {part.x.shape[0], DType::f32, std::move(columns)};
  }
  check_input_shape(part.x, model);
  ExampleTable table{part.x.shape[0], part.x.type.is_byte() ? DType::u8 : DType::f32, {}};
  if (with_targets) {
    table.columns = encode_labels(part.y.value(), part.x, model);
  }
  table.columns.insert(table.columns.begin(), encode_inputs(std::move(part.x), budget));
  if (const auto& crop = model.preprocessing.crop) {
    Column& images = table.columns[0];
    for (int64_t n = 0; n < table.count; ++n) {
      black_out_margins(
          std::span(images.bytes).subspan(n * images.example_bytes, images.example_bytes),
          {model.input_shape[0], model.input_shape[1]}, *crop);
    }
  }
  return table;
}

}  // namespace enginebench
