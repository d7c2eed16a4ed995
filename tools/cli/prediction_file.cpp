#include "tools/cli/prediction_file.h"

#include "runtime/formats/npy.h"
#include "runtime/formats/npz.h"

namespace enginebench::cli {
namespace {

std::string header_of_output(const Model& model, size_t output, int64_t count) {
  return npy_header("<f4", shape_of_output(model, output, count));
}

}  // namespace

Shape shape_of_output(const Model& model, size_t output, int64_t count) {
  Shape shape = model.output_shape(output);
  if (shape == Shape{1} &&
      std::ranges::count(model.import_record.scalars, model.output_names[output]) > 0)
    shape.clear();
  shape.insert(shape.begin(), count);
  return shape;
}

void split_by_output(const Model& model, std::span<const float> rows,
                     const std::function<void(size_t, std::span<const float>)>& take) {
  for (size_t output = 0; !rows.empty(); output = (output + 1) % model.output_names.size()) {
    take(output, rows.first(model.output_width(output)));
    rows = rows.subspan(model.output_width(output));
  }
}

PredictionFile::PredictionFile(const std::filesystem::path& path, bool is_npz, const Run& run,
                               int64_t count)
    : path_(path), model_(run.spec().model) {
  const int64_t width = model_.total_output_width();
  const int64_t bytes = claimed_bytes({count, width}, sizeof(float));
  check_room(path, bytes);
  if (!is_npz) {
    npy_.emplace(path).write(model_.output_names.size() == 1 ? header_of_output(model_, 0, count)
                                                             : npy_header("<f4", {count, width}));
    return;
  }
  run.budget().require(bytes, "keeping all predictions for an NPZ file, instead of an NPY file,");
  for (size_t i = 0; i < model_.output_names.size(); ++i) {
    std::string& content =
        npz_.emplace_back(model_.output_names[i], header_of_output(model_, i, count)).second;
    content.reserve(content.size() + count * model_.output_width(i) * sizeof(float));
  }
}

void PredictionFile::add(std::span<const float> rows) {
  if (npy_) return npy_->write(std::as_bytes(rows));
  split_by_output(model_, rows, [&](size_t output, std::span<const float> values) {
    npz_[output].second.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  });
}

void PredictionFile::commit() { npy_ ? npy_->commit() : write_npz(path_, npz_); }

}  // namespace enginebench::cli
