#pragma once

#include "runtime/files/json.h"
#include "runtime/formats/safetensors.h"
#include "runtime/training/session.h"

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

// Within a few kilobytes.
int64_t checkpoint_bytes(const Session& session, bool with_best);

// The metadata that says what a checkpoint was trained on: a fingerprint of the data, or one of the
// two words.
inline constexpr const char* kDataKey = "data";
inline constexpr const char* kSyntheticData = "synthetic";
inline constexpr const char* kSeveralDataSets = "several";
std::string fingerprint_text(uint64_t fingerprint);

// A checkpoint, or a safetensors file that holds only weights.
class Checkpoint {
 public:
  // `way_to_start_anew` is named to a run that cannot resume it; by default, --init_from.
  explicit Checkpoint(const std::filesystem::path& path, std::string way_to_start_anew = "");
  // Nothing, if no such file is there.
  static std::optional<Checkpoint> open_if_one(const std::filesystem::path& path);

  const std::string& path() const { return file_.path(); }
  std::optional<std::string> metadata(const std::string& key) const;
  // Unset for a file that holds only weights.
  const std::optional<std::string>& model_name() const { return model_name_; }
  const ModelOptions& model_options() const { return model_options_; }

  const std::vector<std::string>& class_names() const { return class_names_; }
  std::optional<int64_t> batch_size() const { return batch_size_; }

  // Version 0.1.0 did not always record it, and then this is false.
  bool was_trained_on_data() const;

  // These throw unless a run with those settings, or on that data, is the one that was saved.
  void require_same_settings(const Session& session) const;
  void require_same(const Json& stored, const Json& now) const;
  void require_same_data(uint64_t fingerprint) const;

  // Sets every parameter of the session. Returns the file's weights that the model has no use for.
  std::vector<std::string> load_weights(Session& session) const;

  // Sets all that the saved session held: its latest weights, optimizer state and step.
  void restore(Session& session) const;

 private:
  void load(const std::string& tensor, const Variable& variable, Session& session) const;

  SafetensorsFile file_;
  std::string way_to_start_anew_;
  std::optional<std::string> model_name_;
  ModelOptions model_options_;
  std::vector<std::string> class_names_;
  std::optional<int64_t> batch_size_;
};

}  // namespace enginebench
