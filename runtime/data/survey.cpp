#include "runtime/data/survey.h"

#include <cmath>

#include "core/error.h"
#include "runtime/data/label_survey.h"
#include "runtime/data/tables/table_files.h"
#include "runtime/data/tokens.h"
#include "runtime/files/bad_record.h"
#include "runtime/formats/images/decode.h"

namespace enginebench {
namespace {

// Two axes are a grey image. Channels come last, so they are fewer than the rows.
Shape example_of(const ArraysPreview& arrays) {
  if (arrays.shape.size() < 2 || claimed_bytes(arrays.shape, 1) == 0) return {};
  const Shape& shape = arrays.shape;
  const Shape example = shape.size() == 3 && !arrays.holds_tokens
                            ? Shape{shape[1], shape[2], 1}
                            : Shape(shape.begin() + 1, shape.end());
  const bool is_image = example.size() == 3 && example[2] <= std::max<int64_t>(example[0] - 1, 3) &&
                        std::max(example[0], example[1]) <= kLargestImageSide;
  return example.size() == 1 || is_image ? example : Shape();
}

void add_labels(const Array& y, const ArraysPreview& arrays, DataOutline& outline) {
  if (y.size() == 0 || y.shape.empty()) return;
  const int64_t width = y.size() / y.shape[0];
  const bool of_tokens = arrays.holds_tokens && width > 1 && y.shape == arrays.shape;
  double largest = 0;
  for (int64_t i = 0; i < y.size(); ++i) {
    const double label = y[i];
    if (of_tokens && label == kIgnoredLabel) continue;
    if (std::isfinite(label) && label != std::floor(label)) outline.labels_are_measures = true;
    largest = std::max(largest, label);
  }
  outline.labels_tokens = of_tokens;
  outline.label_width = width;
  outline.labels_are_floats = y.type.kind == ScalarType::Kind::floating;
  const double classes = width > 1 && !of_tokens ? static_cast<double>(width) : largest + 1;
  if (classes <= kMostClasses)
    outline.classes = std::max(outline.classes, static_cast<int64_t>(classes));
}

void add_arrays(const ArraysPreview& arrays, const MemoryBudget& budget, bool with_targets,
                DataOutline& outline) {
  const Shape example = example_of(arrays);
  if (outline.example.empty()) outline.holds_tokens = arrays.holds_tokens;
  // Shorter sequences can be padded.
  if (outline.example.empty() || (outline.holds_tokens && example > outline.example))
    outline.example = example;
  std::optional<Array> labels;
  try {
    if (with_targets) labels = arrays.read_labels(budget);
  } catch (const Error&) {
    return;
  }
  if (labels) add_labels(*labels, arrays, outline);
}

// Those of an imported model. Shorter sequences can be padded.
void add_input_shapes(const ArraysPreview& arrays, const DataSpec& model, DataOutline& outline) {
  std::map<std::string, Shape> shapes = arrays.other_shapes;
  shapes[model.inputs.at(model.main_input()).name] = arrays.shape;
  for (const auto& [name, shape] : shapes) {
    Shape& known = outline.input_shapes.try_emplace(name, example_in(shape)).first->second;
    if (model.takes_tokens) known = std::max(known, example_in(shape));
  }
}

// That of the first frame that can be read. Reading the tubs will tell of the others.
Shape frame_of(const Part& tubs) {
  DataReport unheard;
  Listing listing{unheard, false, 0};
  const ImageList frames = tubs.list_images(listing);
  for (const ImageList::Entry& entry : frames.entries) {
    try {
      const ImageSize size = decode_image(frames.open(entry).read_all()).size;
      return {size.height, size.width, Image::kChannels};
    } catch (const BadRecord&) {
      continue;
    }
  }
  return {};
}

}  // namespace

DataOutline survey(const std::vector<Source>& sources, const DataRequest& request,
                   bool with_targets, const TrainingRows& training_rows) {
  DataOutline outline{sources.front().kind};
  std::vector<std::filesystem::path> tables;
  std::set<std::string> names;
  LabelSurvey labels;
  for (const Source& source : sources) {
    const Part& first = source.found.parts.begin()->second;
    names.insert(first.class_names.begin(), first.class_names.end());
    if (source.kind == DataKind::table) tables.push_back(first.table);
    if (source.kind == DataKind::shards) outline.kind = source.kind;
    for (const auto& [subset, part] : source.found.parts) {
      if (!part.preview) continue;
      if (!request.model.is_imported) {
        add_arrays(*part.preview, request.budget, with_targets, outline);
        continue;
      }
      add_input_shapes(*part.preview, request.model, outline);
      if (with_targets) labels.add(part.preview->read_labels(request.budget));
    }
  }
  // A model that is a pilot already keeps its size.
  if (outline.kind == DataKind::tubs && request.model.is_imported && !request.model.takes_tubs())
    outline.example = frame_of(sources.front().found.parts.begin()->second);
  outline.labels = labels.outline();
  if (!tables.empty()) outline = outline_of_tables(tables, request, with_targets, training_rows);
  outline.is_read_with_labels = with_targets;
  if (outline.kind == DataKind::photos || (outline.kind == DataKind::arrays && !names.empty())) {
    outline.class_names.assign(names.begin(), names.end());
    outline.classes = std::ssize(names);
  }
  if (outline.labels_are_measures) outline.classes = 0;
  return outline;
}

}  // namespace enginebench
