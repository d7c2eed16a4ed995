#pragma once

#include <map>

#include "models/preprocessing.h"
#include "runtime/formats/array.h"

namespace enginebench {

enum class DataKind { arrays, tubs, shards, photos, table };

// What arrays of labels hold, over all parts. A value of -100 marks a missing label, and is left
// out.
struct LabelOutline {
  Shape shape = {};  // of one example's
  bool are_floats = false;
  bool are_class_numbers = true;  // whole, and not negative
  bool are_binary = true;         // 0 and 1, or bytes of 0 and 255 in a mask
  bool are_one_hot = true;
  int64_t classes = 0;  // the largest and 1, without the 255 that marks a mask's unlabelled pixels
  int64_t classes_seen = 0;
  bool are_shades = false;  // images of bytes, which become 0..1 unless they are classes
  Scaling spread = {};      // their mean and deviation
};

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
  int64_t label_width = 0;           // the values of an example's labels, if they are arrays

  // For an imported model, whose inputs and outputs may have any shape.
  std::map<std::string, Shape> input_shapes = {};  // of one example, by the input's name
  std::optional<LabelOutline> labels = {};
  bool is_read_with_labels = false;

  std::optional<TableSchema> table = {};
  std::optional<Scaling> target_scaling = {};
};

inline constexpr int64_t kMostClasses = int64_t{1} << 20;
// Labels with more different numbers than this may be amounts.
inline constexpr int64_t kMostNumberedClasses = 20;

}  // namespace enginebench
