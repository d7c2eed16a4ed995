#pragma once

#include "runtime/files/file_lock.h"
#include "runtime/training/checkpoint.h"

namespace enginebench {

// The file that one run saves to, and that no other run can while this lives.
class CheckpointWriter {
 public:
  // Every replica makes one, and only the first touches the file. Throws if it is in use.
  explicit CheckpointWriter(std::filesystem::path path, int rank = 0);

  // Throws if the file holds weights that were trained on data.
  void refuse_to_replace_trained_weights() const;
  // Makes the first save keep what is there under another name. Returns a sentence that says so, if
  // anything is there.
  std::optional<std::string> keep_present_file();
  // Throws unless the disk has room for the checkpoint, also while a later one replaces it.
  void require_room(const Session& session, bool with_best, bool saves_again) const;

  // As save_checkpoint.
  void save(const Session& session, Metadata more, const Weights& best = {});

 private:
  std::filesystem::path path_;
  std::optional<FileLock> lock_;  // unset for a stream, and for the other replicas
  std::optional<std::filesystem::path> backup_;
};

}  // namespace enginebench
