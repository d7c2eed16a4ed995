#include "python/bindings/model_files.h"

#include "models/fine_tuning.h"
#include "runtime/files/atomic_file.h"
#include "runtime/files/backup.h"
#include "runtime/files/file_lock.h"
#include "runtime/formats/tensor_files.h"
#include "runtime/training/checkpoint.h"

namespace enginebench::python {
namespace {

void fold_label_scaling(const ModelSpec& spec, Tensors& tensors) {
  const Scaling scaling = spec.recipe.objectives[0].scaling.value_or(Scaling{});
  if (scaling.mean == 0 && scaling.deviation == 1) return;
  const std::vector<std::string> layer = last_layer_of(spec.model);
  if (layer.size() != 2)
    throw bad_input(
        "{} was trained on scaled labels, and has no last layer with a bias that could undo that; "
        "add one, or export the model as ONNX",
        spec.model.name);
  for (const std::string& name : layer) {
    for (float& value : tensors.at(name).first)
      value = static_cast<float>(value * scaling.deviation + (name == layer[1] ? scaling.mean : 0));
  }
}

}  // namespace

ModelSpec spec_in(const std::filesystem::path& checkpoint) {
  if (std::optional<ModelSpec> spec = Checkpoint(checkpoint).spec()) return std::move(*spec);
  throw bad_input(
      "{} holds only weights; say which model they are for, as in Model(NAME, weights=FILE)",
      checkpoint.string());
}

Tensors tensors_in(const std::filesystem::path& checkpoint) {
  const ModelSpec spec = spec_in(checkpoint);
  const ReadVariable read = Checkpoint(checkpoint).reader(spec.model.name);
  Tensors tensors;
  for (const Variable& variable : spec.model.graph.variables()) {
    if (variable.kind == Variable::Kind::constant) continue;
    tensors[variable.name] = {to_stored_order(variable, read(variable)), stored_shape(variable)};
  }
  fold_label_scaling(spec, tensors);
  return tensors;
}

std::optional<std::filesystem::path> copy_checkpoint(const std::filesystem::path& from,
                                                     const std::filesystem::path& to,
                                                     bool keeps_present_file) {
  const FileLock lock(to);
  AtomicFile copy(to);
  const std::unique_ptr<ByteSource> source = open_plain_or_gzip(from);
  std::vector<std::byte> piece(size_t{1} << 20U);
  while (const size_t count = source->read_some(piece)) copy.write(std::span(piece).first(count));
  const auto backup = keeps_present_file ? next_backup_of(to) : std::nullopt;
  if (backup) make_backup(to, *backup);
  copy.commit();
  return backup;
}

}  // namespace enginebench::python
