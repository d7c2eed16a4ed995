#pragma once

#include <algorithm>
#include <span>

#include "models/recipe.h"

namespace enginebench {

// One output of a model, as the labels have to fit it.
struct Head : Objective {
  int64_t width;  // these two are those of `rows_of`
  int64_t positions = 0;
  Shape shape = {};  // of one example's output

  int64_t rows() const { return std::max<int64_t>(positions, 1); }
  int64_t label_count() const { return rows() * (classifies() ? 1 : width); }
  // Of one example's labels, as a user would save them.
  Shape label_shape() const;
  // Whether it gives a class, or a yes or no, for each pixel.
  bool is_mask() const;
  // Whether a class's number can be its label.
  bool has_classes() const { return classifies() || is_binary(); }
  int64_t classes() const { return class_count(*this, width); }
};

struct DataInput {
  bool is_mask() const { return name == kAttentionMask; }
  // A mask is then ones, position_ids count up, and token_type_ids are zeros.
  bool may_be_absent() const {
    return is_mask() || name == "token_type_ids" || name == "position_ids";
  }
  // Such an input's value at that place in an example.
  int32_t usual_value(int64_t place) const;

  std::string name;
  Shape shape;        // of one example, as users give it
  int64_t limit = 0;  // which integers are below; 0 for floats
};

// All that the readers of data need to know of a model.
struct DataSpec {
  static DataSpec of(const ModelSpec& spec);

  bool takes_images() const { return input_shape.size() == 3; }
  bool takes_tubs() const { return preprocessing.takes_tubs; }
  bool takes_photos() const;
  // Whether it classifies each of its tokens.
  bool labels_tokens() const;
  size_t input_count() const { return std::max<size_t>(inputs.size(), 1); }
  // The first input that cannot be absent. Its array counts as the examples.
  size_t main_input() const;
  bool classifies() const { return heads.front().classifies(); }
  std::span<const Head> scored_heads() const {
    return {heads.begin(), std::ranges::find(heads, false, &Head::is_scored)};
  }
  int64_t label_count() const {
    int64_t count = 0;
    for (const Head& head : scored_heads()) count += head.label_count();
    return count;
  }

  std::string name;
  Shape input_shape;  // of one example in the first input, as the graph has it
  std::vector<Head> heads;
  Preprocessing preprocessing = {};
  ClassNames classes = {};
  std::vector<DataInput> inputs = {};
  bool takes_tokens = false;  // these three are the Model's
  bool is_imported = false;
  bool takes_channels_first = false;
};

// Such as "[n, 3, 224, 224]".
std::string batch_of(const Shape& example);
// Such axes do not change the order of the values, so an array may have them or not.
Shape without_axes_of_one(Shape shape);
// Of one of an array's examples.
Shape example_in(const Shape& array);

}  // namespace enginebench
