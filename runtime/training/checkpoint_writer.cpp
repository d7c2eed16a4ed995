#include "runtime/training/checkpoint_writer.h"

#include "core/error.h"
#include "runtime/files/atomic_file.h"
#include "runtime/files/backup.h"

namespace enginebench {

namespace fs = std::filesystem;

CheckpointWriter::CheckpointWriter(fs::path path, int rank) : path_(std::move(path)) {
  if (rank == 0 && !is_stream(path_)) lock_.emplace(path_);
}

void CheckpointWriter::refuse_to_replace_trained_weights() const {
  if (!lock_ || !is_safetensors(path_) || !Checkpoint(path_).was_trained_on_data()) return;
  throw bad_input(
      "{0} was trained on data, and this run would replace it with weights trained on synthetic "
      "noise; give --data_dir, save somewhere else, or time its weights without saving, "
      "with only --init_from={0}",
      path_.string());
}

std::optional<std::string> CheckpointWriter::keep_present_file() {
  if (lock_) backup_ = next_backup_of(path_);
  if (!backup_) return std::nullopt;
  return fmt::format("{} is from an earlier run; when this one saves, that is kept as {}",
                     path_.string(), backup_->string());
}

void CheckpointWriter::require_room(const Session& session, bool with_best,
                                    bool saves_again) const {
  if (!lock_) return;
  const bool frees_a_file = !backup_ && fs::exists(path_);
  check_room(path_, checkpoint_bytes(session, with_best), saves_again && !frees_a_file ? 2 : 1);
}

void CheckpointWriter::save(const Session& session, Metadata more, const Weights& best) {
  if (backup_ && fs::exists(path_)) make_backup(path_, *backup_);
  try {
    save_checkpoint(session, path_, std::move(more), best);
  } catch (const std::exception&) {
    std::error_code error;
    if (backup_ && fs::equivalent(path_, *backup_, error)) fs::remove(*backup_, error);
    throw;
  }
  backup_.reset();
}

}  // namespace enginebench
