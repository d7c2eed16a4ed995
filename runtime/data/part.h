#pragma once

#include <set>

#include "runtime/data/folder_tree.h"
#include "runtime/data/image_list.h"
#include "runtime/formats/array.h"

namespace enginebench {

struct LabelledArrays {
  Array x;
  std::optional<Array> y;
  std::map<std::string, Array> other_inputs = {};  // by the name of a model's input
};

// What the listings of one run's images share.
struct Listing {
  DataReport& report;  // whose class_names[i] gets label first_class + i
  bool needs_labels;
  int64_t first_class;
  std::set<std::filesystem::path> tubs_read = {};
};

// What is known of arrays without reading their examples.
struct ArraysPreview {
  Shape shape;
  bool holds_tokens;
  std::function<std::optional<Array>(const MemoryBudget&)> read_labels;
  std::map<std::string, Shape> other_shapes = {};  // by the name of a model's input
};

// The training, validation or test part of some data, which has been found and not yet read.
struct Part {
  std::string origin;  // these two are for messages: "photos/val" and "6 photos"
  std::string size;
  std::vector<FileId> files = {};
  std::string lacks_labels = {};  // if it does, a sentence with the remedy
  std::vector<std::string> class_names = {};

  // It has one of these.
  std::function<LabelledArrays(const MemoryBudget&)> read_arrays = {};
  std::function<ImageList(Listing&)> list_images = {};
  std::filesystem::path table = {};

  std::optional<ArraysPreview> preview = {};  // goes with read_arrays
};

// What one kind of reader finds in a path.
struct Findings {
  std::map<Subset, Part> parts = {};  // data that is not divided is the training part
  DataReport report = {};             // which counts only if this reader is chosen

  bool is_divided() const { return parts.size() > parts.count(Subset::train); }
};

}  // namespace enginebench
