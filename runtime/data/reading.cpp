#include "runtime/data/reading.h"

#include <cstring>

#include "core/error.h"
#include "runtime/data/encoding.h"
#include "runtime/data/inspection.h"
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
    column.bytes.reserve(table.count * column.example_bytes);
    for (ExampleTable& piece : pieces) {
      const std::vector<std::byte> bytes = std::move(piece.columns[i].bytes);
      column.bytes.insert(column.bytes.end(), bytes.begin(), bytes.end());
    }
  }
  return table;
}

ExampleTable table_of(const ImageSet& images, const DataSpec& model, bool with_targets) {
  const std::vector<ImageList::Entry>& entries = images.list().entries;
  ExampleTable table{std::ssize(entries), DType::u8, {}};
  if (with_targets) {
    const size_t row_bytes = model.heads.size() * sizeof(double);
    Array labels{"the labels",
                 {table.count, std::ssize(model.heads)},
                 {ScalarType::Kind::floating, sizeof(double)},
                 std::vector<std::byte>(entries.size() * row_bytes)};
    for (size_t n = 0; n < entries.size(); ++n)
      std::memcpy(&labels.bytes[n * row_bytes], entries[n].labels.data(), row_bytes);
    table.columns = encode_labels(labels, model);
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

Examples read_array_parts(const std::vector<ChosenPart>& chosen, const DataRequest& request,
                          bool with_targets) {
  std::vector<ExampleTable> pieces;
  for (const ChosenPart& each : chosen) {
    LabelledArrays arrays = each.part().read_arrays(request.budget);
    if (with_targets) require_labels(each.part());  // a damaged file is the better cause to name
    inspect_scale(arrays.x, request.model, *request.report);
    pieces.push_back(encode(std::move(arrays), request.model, with_targets, request.budget));
    if (pieces.back().input_type != pieces.front().input_type) {
      throw bad_input("{} and the data before it mix uint8 with floats; save all as one type",
                      each.source->path.string());
    }
    report_part(each, pieces.back().count, *request.report);
  }
  return Examples(joined(std::move(pieces), request.budget));
}

Examples read_image_parts(const std::vector<ChosenPart>& chosen, const DataRequest& request,
                          Listing& listing) {
  const DataSpec& model = request.model;
  DataReport& report = *request.report;
  if (listing.needs_labels && !model.takes_tubs() &&
      (!model.classifies() || model.heads.size() > 1))
    throw bad_input(
        "a photo's label is its class, and {} is no classifier with one output; give the examples "
        "and targets as arrays",
        model.name);
  const int64_t classes = listing.needs_labels && !model.takes_tubs() ? model.heads[0].width : 0;
  std::shared_ptr<ImageSet> all;
  for (const ChosenPart& each : chosen) {
    if (listing.needs_labels) require_labels(each.part());
    const size_t tubs_before = listing.tubs_read.size();
    const auto images = std::make_shared<ImageSet>(each.part().list_images(listing), model, classes,
                                                   request.augmentations, request.threads);
    if (model.takes_tubs() && all && listing.tubs_read.size() == tubs_before) continue;
    if (request.checks_photos || model.takes_tubs())
      images->drop_unusable(report, request.progress);
    if (images->list().entries.empty()) {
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
  return {table_of(*all, model, listing.needs_labels), all, request.report};
}

}  // namespace

Examples read_parts(const std::vector<ChosenPart>& chosen, const DataRequest& request,
                    Listing& listing) {
  return chosen[0].source->kind == Source::Kind::arrays
             ? read_array_parts(chosen, request, listing.needs_labels)
             : read_image_parts(chosen, request, listing);
}

}  // namespace enginebench
