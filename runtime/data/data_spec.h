#pragma once

#include <algorithm>

#include "models/recipe.h"

namespace enginebench {

// One output of a model, as the labels have to fit it.
struct Head : Objective {
  int64_t width;          // of a row, which for a classifier has a value for each class
  int64_t positions = 0;  // the tokens of an example, if each has its own row

  int64_t rows() const { return std::max<int64_t>(positions, 1); }
  int64_t label_count() const { return rows() * (classifies() ? 1 : width); }
};

// An input with a whole number for each token, such as input_ids.
struct TokenInput {
  std::string name;
  int64_t limit;  // which every value is below

  bool is_mask() const { return name == "attention_mask"; }
  bool operator==(const TokenInput&) const = default;
};

// All that the readers of data need to know of a model.
struct DataSpec {
  static DataSpec of(const ModelSpec& spec);

  bool takes_images() const { return input_shape.size() == 3; }
  bool takes_tubs() const { return preprocessing.takes_tubs; }
  bool takes_photos() const {
    return takes_images() && (input_shape[2] == 3 || input_shape[2] == 1) && !takes_tubs();
  }
  bool takes_tokens() const { return !token_inputs.empty(); }
  size_t input_count() const { return std::max<size_t>(token_inputs.size(), 1); }
  bool classifies() const { return heads.front().classifies(); }
  int64_t label_count() const {
    int64_t count = 0;
    for (const Head& head : heads) count += head.label_count();
    return count;
  }

  std::string name;
  Shape input_shape;  // of one example, in each input
  std::vector<Head> heads;
  Preprocessing preprocessing = {};
  ClassNames classes = {};
  std::vector<TokenInput> token_inputs = {};
};

}  // namespace enginebench
