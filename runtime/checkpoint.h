#pragma once

#include "runtime/files/safetensors.h"
#include "runtime/session.h"

// docs/files.md describes the format.
namespace enginebench {

inline constexpr int kCheckpointFormatVersion = 1;

// Throws, and leaves an older file in place, if a value is not finite.
void save_checkpoint(const Session& session, const std::filesystem::path& path);

// A checkpoint, or a safetensors file that holds only weights.
class Checkpoint {
 public:
  explicit Checkpoint(const std::filesystem::path& path);

  // Unset for a file that holds only weights.
  const std::optional<std::string>& model_name() const { return model_name_; }
  const ModelOptions& model_options() const { return model_options_; }

  // Sets every parameter of the session. Returns the file's weights that the model has no use for.
  std::vector<std::string> load_weights(Session& session) const;

 private:
  SafetensorsFile file_;
  std::optional<std::string> model_name_;
  ModelOptions model_options_;
};

}  // namespace enginebench
