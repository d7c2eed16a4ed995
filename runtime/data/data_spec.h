#pragma once

#include "models/recipe.h"

namespace enginebench {

// One output of a model, as the labels have to fit it.
struct Head : Objective {
  int64_t width;

  int64_t label_count() const { return classifies() ? 1 : width; }
};

// All that the readers of data need to know of a model.
struct DataSpec {
  static DataSpec of(const ModelSpec& spec) {
    const auto& [model, recipe] = spec;
    DataSpec data{model.name, model.input_shape(), {}, recipe.preprocessing, recipe.classes};
    for (const Objective& objective : recipe.objectives)
      data.heads.push_back({objective, model.output_width(data.heads.size())});
    return data;
  }

  bool takes_images() const { return input_shape.size() == 3; }
  bool takes_tubs() const { return preprocessing.takes_tubs; }
  bool takes_photos() const { return takes_images() && input_shape[2] == 3 && !takes_tubs(); }
  bool classifies() const { return heads.front().classifies(); }
  int64_t label_count() const {
    int64_t count = 0;
    for (const Head& head : heads) count += head.label_count();
    return count;
  }

  std::string name;
  Shape input_shape;  // of one example
  std::vector<Head> heads;
  Preprocessing preprocessing = {};
  ClassNames classes = {};
};

}  // namespace enginebench
