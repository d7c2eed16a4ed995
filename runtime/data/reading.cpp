#include "runtime/data/reading.h"

#include <cstring>

#include "core/error.h"
#include "runtime/data/encoding.h"
#include "runtime/data/input_arrays.h"
#include "runtime/data/inspection.h"
#include "runtime/data/tables/table_files.h"
#include "runtime/files/escaping.h"

namespace enginebench {
namespace {

// Each piece is freed as soon as it has been copied.
ExampleTable joined(std::vector<ExampleTable> pieces, const MemoryBudget& budget) {
  if (pieces.size() == 1) return std::move(pieces[0]);
  ExampleTable table{0, pieces[0].input_type, {}};
  for (const ExampleTable& piece : pieces) table.count += piece.count;
  for (size_t i = 0; i < pieces[0].columns.size(); ++i) {
    ExampleTable::Column& column = table.columns.emplace_back();
    column.example_bytes = pieces[0].columns[i].example_bytes;
    budget.require(table.count * column.example_bytes, "joining the data");
    std::vector<std::byte>& all = column.bytes.to_change();
    all.reserve(table.count * column.example_bytes);
    for (ExampleTable& piece : pieces) {
      const Bytes bytes = std::move(piece.columns[i].bytes);
      all.insert(all.end(), bytes.begin(), bytes.end());
    }
  }
  return table;
}

ExampleTable table_of(const ImageSet& images, const DataSpec& model, bool with_targets) {
  const std::vector<ImageList::Entry>& entries = images.list().entries;
  ExampleTable table{std::ssize(entries), DType::u8, {}};
  if (with_targets) {
    const int64_t width = model.takes_tubs() ? 2 : 1;  // steering and throttle, or a class
    std::vector<double> values;
    for (const ImageList::Entry& entry : entries)
      values.insert(values.end(), entry.labels.begin(), entry.labels.begin() + width);
    const Array labels = array_of_doubles("the labels", {table.count, width}, values);
    table.columns = encode_labels(labels, labels, model);
  }
  table.columns.insert(table.columns.begin(), {images.image_bytes(), {}});
  return table;
}

void report_part(const ChosenPart& chosen, int64_t examples, DataReport& report) {
  report.parts.push_back(
      {chosen.subset, !chosen.source->found.is_divided(), escaped(chosen.part().origin), examples});
}

void require_labels(const Part& part) {
  if (!part.lacks_labels.empty()) throw bad_input("{}", part.lacks_labels);
}

// A model that brings its own resizing takes images of any size, grey or in colour.
bool needs_resizing(const Part& part, const DataSpec& model) {
  if (!part.preview || !model.preprocessing.resizing || !model.takes_photos() ||
      !model.classifies() || model.heads[0].positions > 0)
    return false;
  const Shape& shape = part.preview->shape;
  const size_t channels = model.takes_channels_first ? 1 : 3;
  return ((shape.size() == 3 && !is_one_colour_image(shape)) ||
          (shape.size() == 4 && (shape[channels] == 1 || shape[channels] == 3))) &&
         claimed_bytes(shape, 1) > 0 && !takes_examples(model, shape);
}

LabelledArrays read_and_number(const Part& part, const DataRequest& request) {
  LabelledArrays arrays = part.read_arrays(request.budget);
  if (arrays.y && !part.class_names.empty())
    arrays.y = renumbered(*arrays.y, part.class_names,
                          {request.report->class_names, request.model.classes.first});
  return arrays;
}

ImageList list_array(const Part& part, const DataRequest& request, bool with_targets) {
  LabelledArrays arrays = read_and_number(part, request);
  const Array& x = arrays.x;
  if (!x.type.is_byte() || x.type.kind == ScalarType::Kind::boolean)
    throw bad_input(
        "{} has shape {}, and {} takes images of {}; save them as uint8, which is resized",
        x.origin, to_string(x.shape), request.model.name, to_string(request.model.inputs[0].shape));
  request.report->remark("images of another size or colour than the model's are treated as photos",
                         x.origin);
  std::vector<int32_t> labels(with_targets ? x.shape[0] : 0);
  if (with_targets)
    std::memcpy(labels.data(), encode_labels(arrays.y.value(), x, request.model)[0].bytes.data(),
                4 * labels.size());
  if (request.model.takes_channels_first && x.shape.size() == 4)
    move_channels_last(arrays.x, request.budget);
  ImageList list;
  list.add_array(std::move(arrays.x), labels);
  return list;
}

LabelledArrays read_arrays(const Part& part, const DataRequest& request, bool with_targets) {
  if (!part.table.empty()) return read_table(part.table, request, with_targets);
  const DataSpec& model = request.model;
  if (part.preview.value().holds_tokens && !model.takes_tokens && !model.is_imported)
    throw bad_input(
        "{} holds tokens, which {} does not take; use a model such as bert_base or gpt2",
        part.origin, model.name);
  LabelledArrays arrays = read_and_number(part, request);
  if (with_targets) require_labels(part);  // a damaged file is the better cause to name
  if (model.inputs[0].limit == 0) inspect_scale(arrays.x, model, *request.report);
  for (const auto& [name, array] : arrays.other_inputs) {
    if (std::ranges::count(model.inputs, name, &DataInput::name) == 0)
      request.report->leave_out("array", array.origin);
  }
  return arrays;
}

Examples read_array_parts(const std::vector<ChosenPart>& chosen, const DataRequest& request,
                          bool with_targets) {
  std::vector<ExampleTable> pieces;
  for (const ChosenPart& each : chosen) {
    pieces.push_back(encode(read_arrays(each.part(), request, with_targets), request.model,
                            with_targets, request.budget));
    if (pieces.back().input_type != pieces.front().input_type) {
      throw bad_input("{} and the data before it mix uint8 with floats; save all as one type",
                      each.source->path.string());
    }
    report_part(each, pieces.back().count, *request.report);
  }
  return {joined(std::move(pieces), request.budget), request.model};
}

Examples read_image_parts(const std::vector<ChosenPart>& chosen, const DataRequest& request,
                          Listing& listing) {
  const DataSpec& model = request.model;
  DataReport& report = *request.report;
  const Head& head = model.heads[0];
  if (listing.needs_labels && !model.takes_tubs() &&
      (!head.has_classes() || head.positions > 0 || model.scored_heads().size() > 1))
    throw bad_input(
        "a photo's label is its class, and {} is no classifier with one output; give the examples "
        "and targets as arrays",
        model.name);
  const int64_t classes = listing.needs_labels && !model.takes_tubs() ? head.classes() : 0;
  std::shared_ptr<ImageSet> all;
  for (const ChosenPart& each : chosen) {
    if (listing.needs_labels) require_labels(each.part());
    const size_t tubs_before = listing.tubs_read.size();
    const auto images = std::make_shared<ImageSet>(
        each.part().list_images ? each.part().list_images(listing)
                                : list_array(each.part(), request, listing.needs_labels),
        model, classes, request.augmentations, request.threads);
    if (model.takes_tubs() && all && listing.tubs_read.size() == tubs_before) continue;
    if (request.checks_photos || model.takes_tubs())
      images->drop_unusable(report, request.progress);
    // Among photos to predict, one that is unusable keeps no other from its answer.
    const bool may_be_empty = !listing.needs_labels && each.source->kind == DataKind::photos &&
                              (&each != &chosen.back() || (all && !all->list().entries.empty()));
    if (images->list().entries.empty() && !may_be_empty) {
      throw bad_input("{} has no usable record{}{}", each.part().origin,
                      report.skipped() == 0
                          ? ": it has none, or all are deleted; record some, or leave it out"
                          : "; mend it, or leave it out",
                      report.take_news_as_lines());
    }
    report_part(each, std::ssize(images->list().entries), report);
    if (all) {
      all->take_over(*images);
    } else {
      all = images;
    }
  }
  return {table_of(*all, model, listing.needs_labels), model, all, request.report};
}

}  // namespace

Examples read_parts(const std::vector<ChosenPart>& chosen, const DataRequest& request,
                    Listing& listing) {
  const bool are_images = std::ranges::all_of(chosen, [&](const ChosenPart& each) {
    return each.source->holds_image_files() || needs_resizing(each.part(), request.model);
  });
  return are_images ? read_image_parts(chosen, request, listing)
                    : read_array_parts(chosen, request, listing.needs_labels);
}

}  // namespace enginebench
