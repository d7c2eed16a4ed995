#include "runtime/training/imported/input_sizes.h"

#include <fmt/ranges.h>

#include "core/names.h"
#include "runtime/data/input_arrays.h"

namespace enginebench {
namespace {

using onnx::Dimension;
using onnx::Input;

constexpr int64_t kMostColours = 4;
constexpr int64_t kUsualTokens = 128;

bool is_free(const Dimension& axis) { return !axis.size; }
bool has_free_size(const Input& input) { return std::ranges::any_of(input.example, is_free); }
bool holds_tokens(const Input& input) { return input.holds_integers && input.example.size() == 1; }

// The height and the width. Empty if it is no image.
std::span<Dimension> sides_of(Input& input) {
  const std::optional<size_t> channels = channel_axis(input);
  return channels ? std::span(input.example).subspan(channels == 0 ? 1 : 0, 2)
                  : std::span<Dimension>();
}

}  // namespace

std::string describe_axes(const std::vector<Dimension>& example) {
  std::string text = "[n";
  for (const Dimension& axis : example)
    text += ", " + (axis.size ? std::to_string(*axis.size) : axis.name.empty() ? "?" : axis.name);
  return text + "]";
}

std::optional<size_t> channel_axis(const Input& input) {
  const std::vector<Dimension>& axes = input.example;
  if (axes.size() != 3) return std::nullopt;
  if (onnx::is_channels_first(input)) return 0;
  if (axes[2].size && axes[2].size <= kMostColours) return 2;
  return axes[0].size && is_free(axes[1]) && is_free(axes[2]) ? std::optional<size_t>(0)
                                                              : std::nullopt;
}

InputSizes::InputSizes(std::vector<Input> inputs, std::string model)
    : inputs_(std::move(inputs)), model_(std::move(model)) {}

void InputSizes::set(Dimension& axis, int64_t size) {
  axis.size = size;
  for (Input& input : inputs_) {
    for (Dimension& other : input.example) {
      if (is_free(other) && !other.name.empty() && other.name == axis.name) other.size = size;
    }
  }
}

void InputSizes::set_if_free(Dimension& axis, int64_t size) {
  if (is_free(axis)) set(axis, size);
}

void InputSizes::set_shape(const std::string& name, const Shape& shape) {
  std::vector<std::string_view> names;
  names.reserve(inputs_.size());
  for (const Input& input : inputs_) names.push_back(input.name);
  const auto found = name.empty() && inputs_.size() == 1
                         ? inputs_.begin()
                         : std::ranges::find(inputs_, name, &Input::name);
  if (found == inputs_.end())
    throw bad_input("--input_shape=NAME:AxB needs the name of an input of {}, which has {}", model_,
                    join(names));
  if (shape.size() != found->example.size())
    throw bad_input("{} of {} is {}; give --input_shape its {} after the batch", found->name,
                    model_, describe_axes(found->example),
                    counted(std::ssize(found->example), "size"));
  for (size_t axis = 0; axis < shape.size(); ++axis) set(found->example[axis], shape[axis]);
}

bool InputSizes::set_image_size(ImageSize size) {
  std::vector<std::span<Dimension>> images;
  for (Input& input : inputs_) {
    if (!sides_of(input).empty()) images.push_back(sides_of(input));
  }
  for (const std::span<Dimension> sides : images) {
    set(sides[0], size.height);
    set(sides[1], size.width);
  }
  return !images.empty();
}

// Without tokens, it is the length of a signal: the first input's one free size.
bool InputSizes::set_sequence_length(int64_t length) {
  for (Input& input : inputs_) {
    if (holds_tokens(input)) set(input.example[0], length);
  }
  if (std::ranges::any_of(inputs_, holds_tokens)) return true;
  std::vector<Dimension>& axes = inputs_.at(0).example;
  if (std::ranges::count_if(axes, is_free) != 1) return false;
  set(*std::ranges::find_if(axes, is_free), length);
  return true;
}

void InputSizes::take_from(const ModelChoice& choice) {
  const ZooOptions& options = choice.options;
  if (options.image_size && !set_image_size(*options.image_size))
    throw bad_input("{} takes no image; leave out --image_size, or give --input_shape", model_);
  if (options.sequence_length && !set_sequence_length(*options.sequence_length))
    throw bad_input("{} takes no sequence; leave out --sequence_length, or give --input_shape",
                    model_);
  for (const auto& [name, shape] : choice.input_shapes) set_shape(name, shape);
}

void InputSizes::take_array(Input& input, const Shape& example) {
  std::vector<Dimension*> axes;
  axes.reserve(input.example.size());
  for (Dimension& axis : input.example) axes.push_back(&axis);
  if (example.size() < axes.size())  // a grey image needs no axis for its channel
    std::erase_if(axes, [](const Dimension* axis) { return axis->size == 1; });
  const auto suits = [](const Dimension* axis, int64_t size) {
    return size > 0 && axis->size.value_or(size) == size;
  };
  const bool has_channels_last = channel_axis(input) == 0 && example.size() == 3 &&
                                 example[0] > kMostColours && example[2] <= kMostChannels &&
                                 input.example[0].size != example[0];
  if (has_channels_last || !std::ranges::equal(axes, example, suits)) {
    const auto is_elsewhere = [&](const Dimension* axis) {
      return is_free(*axis) || std::ranges::count(example, *axis->size) > 0;
    };
    throw wrong_input_shape(
        "the array for " + input.name, example, model_, describe_axes(input.example),
        axes.size() == example.size() && std::ranges::all_of(axes, is_elsewhere));
  }
  for (size_t i = 0; i < axes.size(); ++i) set_if_free(*axes[i], example[i]);
}

void InputSizes::take_from(const DataOutline& data) {
  if (data.table && inputs_.at(0).example.size() == 1)
    set_if_free(inputs_[0].example[0], data.table->width());
  for (Input& input : inputs_) {
    const std::span<Dimension> sides = sides_of(input);
    if (data.kind == DataKind::tubs && data.holds_images() && !sides.empty()) {
      set_if_free(sides[0], data.example[0]);
      set_if_free(sides[1], data.example[1]);
    }
    const auto found = data.input_shapes.find(input.name);
    if (found != data.input_shapes.end() && has_free_size(input)) take_array(input, found->second);
  }
  follow_ids();
}

void InputSizes::require_room_for_tokens(const DataOutline& data) const {
  if (!std::ranges::all_of(inputs_, holds_tokens)) return;
  const bool can_pad = std::ranges::count(inputs_, kAttentionMask, &Input::name) > 0;
  for (const Input& input : inputs_) {
    const auto found = data.input_shapes.find(input.name);
    if (found == data.input_shapes.end() || found->second.size() != 1) continue;
    const int64_t given = found->second[0];
    const int64_t length = input.example[0].size.value_or(given);
    if (given > length || (given < length && !can_pad))
      throw bad_input(
          "the array for {0} has {1} tokens in each example, and {2} has a length of {3} written "
          "in; save that many, or export the model again with a length of {1}",
          input.name, given, model_, length);
  }
}

void InputSizes::follow_ids() {
  const auto known = std::ranges::find_if(
      inputs_, [](const Input& input) { return holds_tokens(input) && !has_free_size(input); });
  for (Input& input : inputs_) {
    if (known != inputs_.end() && input.example.size() == 1 &&
        DataInput{input.name, {}}.may_be_absent())
      set_if_free(input.example[0], known->example[0].size.value());
  }
}

void InputSizes::take_from(const Model& earlier) {
  for (size_t i = 0; i < earlier.input_names.size(); ++i) {
    const auto input = std::ranges::find(inputs_, earlier.input_names[i], &Input::name);
    const Shape shape = earlier.given_input_shape(i);
    if (input == inputs_.end() || input->example.size() != shape.size()) continue;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      set_if_free(input->example[axis], shape[axis]);
  }
}

void InputSizes::take_usual(ImageSize image, const Notify& note) {
  for (Input& input : inputs_) {
    follow_ids();
    if (!has_free_size(input)) continue;
    const std::string before = describe_axes(input.example);
    const std::span<Dimension> sides = sides_of(input);
    if (holds_tokens(input)) set(input.example[0], kUsualTokens);
    if (!sides.empty()) {
      set_if_free(input.example[channel_axis(input).value()], 3);
      set_if_free(sides[0], sides[1].size.value_or(image.height));
      set_if_free(sides[1], image.width);
    }
    if (!has_free_size(input))
      note(fmt::format("{} is {} in the file, and is taken as {}; {} changes that", input.name,
                       before, describe_axes(input.example),
                       sides.empty() ? "--sequence_length" : "--image_size"));
  }
  follow_ids();
  const auto open = std::ranges::find_if(inputs_, has_free_size);
  if (open == inputs_.end()) return;
  std::vector<std::string> sizes;
  for (const Dimension& axis : open->example)
    sizes.push_back(axis.size ? std::to_string(*axis.size) : "SIZE");
  throw bad_input("{0} of {1} is {2}, which leaves a size free; give it with --input_shape={0}:{3}",
                  open->name, model_, describe_axes(open->example), fmt::join(sizes, "x"));
}

std::map<std::string, Shape> InputSizes::shapes() const {
  std::map<std::string, Shape> shapes;
  for (const Input& input : inputs_) {
    Shape& shape = shapes[input.name];
    for (const Dimension& axis : input.example) shape.push_back(axis.size.value());
  }
  return shapes;
}

}  // namespace enginebench
