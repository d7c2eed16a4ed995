#pragma once

#include "runtime/data/data_spec.h"
#include "runtime/data/subset.h"

namespace enginebench {

enum class ArrayRole { examples, labels, other_input };

// What a name such as X_train, trainY or emnist-test-images says of an array.
struct ArrayName {
  std::optional<ArrayRole> role;
  std::optional<Subset> subset;
  std::string prefix;      // the other words
  int vagueness = 0;       // 0 for x and y, 1 for the likes of "images", and more with a prefix
  std::string input = {};  // if it has the name of one of the model's, or one of transformers'
};

// The names of an imported model's inputs come before all others.
ArrayName parse_array_name(std::string_view text, const DataSpec& model = {});

}  // namespace enginebench
