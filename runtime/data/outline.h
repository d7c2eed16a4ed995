#pragma once

#include "models/preprocessing.h"
#include "runtime/formats/array.h"

namespace enginebench {

enum class DataKind { arrays, tubs, shards, photos, table };

// What a model has to be like to take some data. It is known before the examples are read.
struct DataOutline {
  bool holds_images() const { return example.size() == 3; }

  DataKind kind = DataKind::arrays;
  // Of arrays and tables: {values}, {tokens} or {height, width, channels}. Empty if it is unknown.
  Shape example = {};
  bool holds_tokens = false;

  int64_t classes = 0;  // 0 unless the labels are known, and can be classes
  std::vector<std::string> class_names = {};
  bool labels_are_measures = false;  // numbers to learn, and no classes
  bool labels_are_floats = false;    // by their type, even if all are whole
  bool labels_tokens = false;        // and not whole examples

  std::optional<TableSchema> table = {};
  std::optional<Scaling> target_scaling = {};
};

inline constexpr int64_t kMostClasses = int64_t{1} << 20;

}  // namespace enginebench
