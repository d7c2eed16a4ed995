#pragma once

#include "runtime/files/safetensors.h"
#include "runtime/session.h"

// docs/files.md describes the format.
namespace enginebench {

inline constexpr int kCheckpointFormatVersion = 1;

// A copy of a model's parameters and statistics, by name.
using Weights = std::map<std::string, std::vector<float>>;
void copy_weights(const Session& session, Weights& to);

// With `best`, those are the file's weights, and the session's are kept beside the optimizer's
// state. Throws, and leaves an older file in place, if a value is not finite. All replicas call it,
// and the first writes.
void save_checkpoint(const Session& session, const std::filesystem::path& path, Metadata more = {},
                     const Weights& best = {});

// A checkpoint, or a safetensors file that holds only weights.
class Checkpoint {
 public:
  explicit Checkpoint(const std::filesystem::path& path);

  const std::string& path() const { return file_.path(); }
  std::optional<std::string> metadata(const std::string& key) const;
  // Unset for a file that holds only weights.
  const std::optional<std::string>& model_name() const { return model_name_; }
  const ModelOptions& model_options() const { return model_options_; }

  const std::vector<std::string>& class_names() const { return class_names_; }
  std::optional<int64_t> batch_size() const { return batch_size_; }

  // Sets every parameter of the session. Returns the file's weights that the model has no use for.
  std::vector<std::string> load_weights(Session& session) const;

  // Sets all that the saved session held: its latest weights, optimizer state and step.
  void restore(Session& session) const;

 private:
  void load(const std::string& tensor, const Variable& variable, Session& session) const;

  SafetensorsFile file_;
  std::optional<std::string> model_name_;
  ModelOptions model_options_;
  std::vector<std::string> class_names_;
  std::optional<int64_t> batch_size_;
};

}  // namespace enginebench
