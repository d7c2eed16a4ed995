#include "python/bindings/model_files.h"

#include "python/bindings/scaling_folds.h"
#include "runtime/files/atomic_file.h"
#include "runtime/files/backup.h"
#include "runtime/files/file_lock.h"
#include "runtime/formats/tensor_files.h"
#include "runtime/training/checkpoint.h"

namespace enginebench::python {

ModelSpec spec_in(const std::filesystem::path& checkpoint) {
  if (std::optional<ModelSpec> spec = Checkpoint(checkpoint).spec()) return std::move(*spec);
  throw bad_input(
      "{} holds only weights; say which model they are for, as in Model(NAME, weights=FILE)",
      checkpoint.string());
}

Tensors tensors_in(const std::filesystem::path& checkpoint) {
  const ModelSpec spec = spec_in(checkpoint);
  const ReadVariable read = Checkpoint(checkpoint).reader(spec.model.name);
  Weights weights;
  for (const Variable& variable : spec.model.graph.variables()) {
    if (variable.kind != Variable::Kind::constant) weights[variable.name] = read(variable);
  }
  fold_scaling(spec, weights);
  Tensors tensors;
  for (const Variable& variable : spec.model.graph.variables()) {
    if (auto found = weights.extract(variable.name))
      tensors[variable.name] = {to_stored_order(variable, std::move(found.mapped())),
                                stored_shape(variable)};
  }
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
