#pragma once

#include <map>
#include <set>

#include "runtime/files/json.h"
#include "runtime/formats/safetensors.h"
#include "runtime/training/session.h"

// docs/files.md describes the format.
namespace enginebench {

inline constexpr int kCheckpointFormatVersion = 2;

// A copy of a model's parameters and statistics, by name.
using Weights = std::map<std::string, std::vector<float>>;
void copy_weights(const std::vector<Variable>& variables, const ReadVariable& from, Weights& to);

// With `best`, those are the file's weights, and the session's are kept beside the optimizer's
// state. Throws, and leaves an older file in place, if a value is not finite. All replicas call it,
// and the first writes.
void save_checkpoint(const Session& session, const std::filesystem::path& path, Metadata more = {},
                     const Weights& best = {});
// Within a few kilobytes. Throws if the model cannot be saved at all.
int64_t checkpoint_bytes(const Session& session, bool with_best);

// The metadata that says what a checkpoint was trained on: a fingerprint of the data, or one of the
// two words.
inline constexpr const char* kDataKey = "data";
inline constexpr const char* kSyntheticData = "synthetic";
inline constexpr const char* kSeveralDataSets = "several";
std::string fingerprint_text(uint64_t fingerprint);

// A checkpoint of any format so far, a safetensors file that holds only weights, or a Donkey Car's
// .tflite file.
class Checkpoint {
 public:
  explicit Checkpoint(const std::filesystem::path& path);

  const std::string& path() const { return file_->path(); }
  // As format 2 has it.
  std::optional<std::string> metadata(const std::string& key) const;
  // With the recipe that it was trained by. Unset for a file that holds only weights.
  std::optional<ModelSpec> spec() const;
  // Version 0.1.0 did not always record it, and then this is false.
  bool was_trained_on_data() const;

  // Reads the tensors for a model of that name, and throws for one that is missing or does not fit.
  // With `latest`, they are those of the last step even if the file's own are the best epoch's.
  ReadVariable reader(const std::string& model, bool latest = false) const;
  // As the model has its axes. Unset if the file lacks it.
  std::optional<Shape> shape_of(const Variable& variable) const;
  // The file's weights that the model has no use for.
  std::vector<std::string> unused_tensors(const Model& model) const;
  // These two change nothing if they throw.
  void load_weights(Session& session, const std::set<std::string>& left_alone = {}) const;
  // Sets all that the saved session held: its latest weights, optimizer state and step.
  void restore(Session& session) const;

 private:
  std::vector<float> read(const std::string& tensor, const Variable& variable,
                          const std::string& model) const;

  std::shared_ptr<const WeightsFile> file_;
  Metadata metadata_;
};

}  // namespace enginebench
