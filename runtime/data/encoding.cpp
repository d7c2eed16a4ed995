#include "runtime/data/encoding.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/data/input_arrays.h"
#include "runtime/data/tokens.h"
#include "runtime/data/transforms/frame_mask.h"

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
  if (x.shape == model.input_shape || (model.takes_images() && is_one_colour_image(x.shape)))
    throw bad_input(
        "{} has shape {}, which is that of one example; add a first axis for the examples",
        x.origin, to_string(x.shape));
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

}  // namespace

bool is_one_colour_image(const Shape& shape) { return shape.size() == 3 && shape[2] == 3; }

bool takes_examples(const DataSpec& model, const Shape& shape) {
  if (model.takes_tokens) return shape.size() == 2;
  if (model.is_imported)
    return fits_input(example_in(shape), model.inputs.at(model.main_input()).shape);
  const Shape example = shape_of_example(shape);
  return model.takes_images() ? example == model.input_shape
                              : claimed_bytes(example, 1) == model.input_shape[0];
}

ExampleTable encode(LabelledArrays part, const DataSpec& model, bool with_targets,
                    const MemoryBudget& budget) {
  ExampleTable table;
  if (model.takes_tokens) {
    table.columns = encode_tokens(part, model, with_targets, budget);
    table.count = part.x.shape[0];
    if (model.labels_tokens()) return table;
  } else if (model.is_imported) {
    table = encode_named_inputs(part, model, budget);
  } else {
    check_input_shape(part.x, model);
    table = {part.x.shape[0], part.x.type.is_byte() ? DType::u8 : DType::f32, {}};
    table.columns.push_back(encode_first_input(
        {part.x.origin, part.x.shape, part.x.type, std::move(part.x.bytes)}, budget));
  }
  if (with_targets) {
    budget.require(claimed_bytes({table.count, model.label_count()}, 4), part.y.value().origin);
    std::ranges::move(encode_labels(*part.y, part.x, model), std::back_inserter(table.columns));
  }
  if (!model.takes_tubs()) return table;
  const FrameMask mask({model.input_shape[0], model.input_shape[1]}, model.preprocessing);
  if (mask.keeps_all()) return table;
  Column& images = table.columns[0];
  budget.require(static_cast<int64_t>(images.bytes.lent_size()), "a cropped copy of the images");
  for (int64_t n = 0; n < table.count; ++n)
    mask.apply(std::span(images.bytes.to_change())
                   .subspan(n * images.example_bytes, images.example_bytes));
  return table;
}

}  // namespace enginebench
