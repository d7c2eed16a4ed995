#include "runtime/data/input_arrays.h"

#include <cmath>
#include <cstring>

namespace enginebench {
namespace {

using Column = ExampleTable::Column;

template <typename ValueAt>
Column column_of(int64_t count, const DataInput& input, const MemoryBudget& budget,
                 ValueAt value_at) {
  const int64_t each = element_count(input.shape);
  budget.require(claimed_bytes({count, each}, 4), input.name);
  std::vector<std::byte> bytes(4 * count * each);
  for (int64_t i = 0; i < count * each; ++i) {
    const auto value = value_at(i);
    static_assert(sizeof value == 4);
    std::memcpy(&bytes[4 * i], &value, 4);
  }
  return {4 * each, std::move(bytes)};
}

Column usual_column(int64_t count, const DataInput& input, const MemoryBudget& budget) {
  const auto as_integer = [&](int64_t i) { return input.usual_value(i); };
  const auto as_float = [&](int64_t i) { return static_cast<float>(input.usual_value(i)); };
  return input.limit > 0 ? column_of(count, input, budget, as_integer)
                         : column_of(count, input, budget, as_float);
}

void check_array(const Array& array, int64_t count, const DataInput& input, const DataSpec& model) {
  if (array.shape.empty() || array.size() == 0)
    throw bad_input("{} holds no examples: its shape is {}", array.origin, to_string(array.shape));
  if (array.shape[0] != count)
    throw bad_input("{} has {} examples, and the other inputs have {}; save them together",
                    array.origin, array.shape[0], count);
  const Shape example = example_in(array.shape);
  if (fits_input(example, input.shape)) return;
  throw wrong_input_shape(array.origin, example, model.name, batch_of(input.shape),
                          std::ranges::is_permutation(example, input.shape));
}

Column converted(const Array& array, const DataInput& input, const DataSpec& model,
                 const MemoryBudget& budget) {
  const int64_t count = array.shape[0];
  if (input.limit > 0) {
    return column_of(count, input, budget, [&](int64_t i) {
      return integer_below(input.limit, array, i, model.name, "mend or remove that example");
    });
  }
  if (array.type.kind != ScalarType::Kind::floating &&
      array.type.kind != ScalarType::Kind::boolean && !input.may_be_absent())
    throw bad_input("{} holds {}, and that input of {} takes floats; save it as float32",
                    array.origin, array.type.name(), model.name);
  return column_of(count, input, budget, [&](int64_t i) { return finite_value(array, i); });
}

}  // namespace

const Array* array_for(size_t input, const LabelledArrays& part, const DataSpec& model) {
  if (input == model.main_input()) return &part.x;
  const DataInput& wanted = model.inputs.at(input);
  const auto found = part.other_inputs.find(wanted.name);
  if (found != part.other_inputs.end()) return &found->second;
  if (wanted.may_be_absent()) return nullptr;
  throw bad_input("{0} comes without {1}, which is an input of {2}; add an array called {1}",
                  part.x.origin, wanted.name, model.name);
}

float finite_value(const Array& array, int64_t index, const std::optional<Scaling>& scaling) {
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

int32_t integer_below(int64_t limit, const Array& array, int64_t index, const std::string& model,
                      std::string_view remedy) {
  const double value = array[index];
  const int64_t least = limit == Model::kNoLimit ? -limit : 0;
  if (value >= static_cast<double>(least) && value < static_cast<double>(limit) &&
      value == std::floor(value))
    return static_cast<int32_t>(value);
  throw bad_input("example {} in {} holds {}, and {} takes whole numbers from {} to {} there; {}",
                  index / (array.size() / array.shape[0]), array.origin, value, model, least,
                  limit - 1, remedy);
}

Column encode_first_input(Array x, const MemoryBudget& budget) {
  const int64_t count = x.size();
  if (x.type.kind == ScalarType::Kind::boolean) {
    for (std::byte& value : x.bytes.to_change())
      value = value != std::byte{0} ? std::byte{255} : value;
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
  std::vector<std::byte>& floats = column.bytes.to_change();
  floats.resize(count * 4);
  for (int64_t i = 0; i < count; ++i) {
    const float value = finite_value(x, i);
    std::memcpy(&floats[i * 4], &value, 4);
  }
  return column;
}

bool fits_input(const Shape& example, const Shape& input) {
  return without_axes_of_one(example) == without_axes_of_one(input) ||
         (input.size() == 1 && claimed_bytes(example, 1) == input[0]);
}

Error wrong_input_shape(const std::string& origin, const Shape& example, const std::string& model,
                        const std::string& wanted, bool may_be_other_layout) {
  return bad_input("{} has shape {}, and {} takes {} there; {}", origin, batch_of(example), model,
                   wanted,
                   may_be_other_layout
                       ? "arrays have the ONNX file's own layout, so transpose it"
                       : "save it in that shape, or export the model with those sizes left free");
}

void move_channels_last(Array& images, const MemoryBudget& budget) {
  const int64_t channels = images.shape[1];
  const int64_t pixels = images.shape[2] * images.shape[3];
  const int64_t size = images.type.size;
  images.shape = {images.shape[0], images.shape[2], images.shape[3], channels};
  if (channels == 1) return;
  budget.require(channels * pixels * size + static_cast<int64_t>(images.bytes.lent_size()),
                 images.origin);
  std::vector<std::byte> planes(channels * pixels * size);
  for (size_t start = 0; start < images.bytes.size(); start += planes.size()) {
    std::byte* image = &images.bytes.to_change()[start];
    std::memcpy(planes.data(), image, planes.size());
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (int64_t channel = 0; channel < channels; ++channel, image += size)
        std::memcpy(image, &planes[(channel * pixels + pixel) * size], size);
    }
  }
}

ExampleTable encode_named_inputs(LabelledArrays& part, const DataSpec& model,
                                 const MemoryBudget& budget) {
  ExampleTable table{part.x.shape.empty() ? 0 : part.x.shape[0], DType::f32, {}};
  check_array(part.x, table.count, model.inputs.at(model.main_input()), model);
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const DataInput& input = model.inputs[i];
    const Array* array = array_for(i, part, model);
    if (array == nullptr) {
      table.columns.push_back(usual_column(table.count, input, budget));
      continue;
    }
    check_array(*array, table.count, input, model);
    if (i > 0 || input.limit > 0 || array != &part.x) {
      table.columns.push_back(converted(*array, input, model, budget));
      continue;
    }
    Array x{part.x.origin, input.shape, part.x.type, std::move(part.x.bytes)};
    x.shape.insert(x.shape.begin(), table.count);
    if (model.takes_channels_first) move_channels_last(x, budget);
    if (x.type.is_byte()) table.input_type = DType::u8;
    table.columns.push_back(encode_first_input(std::move(x), budget));
  }
  return table;
}

}  // namespace enginebench
