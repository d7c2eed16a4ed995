#pragma once

#include "core/stopwatch.h"
#include "runtime/training/run.h"
#include "tools/cli/options.h"

namespace enginebench::python {

// What a job tells Python. Each may throw, as for Ctrl-C, which ends the call.
struct Listeners {
  Notify note;
  std::function<void(double share)> progress;  // five times a second at most
};

using ArrayParts = std::map<Subset, GivenArrays>;

// A Run with the options of a command line, so that Python has the command's checks and defaults.
// It needs no GIL. Results are JSON, with the command's keys.
class Job {
 public:
  Job(const std::vector<std::string>& arguments, Listeners listeners);

  // See TableOptions.
  void name_table_classes(std::vector<std::string> names) {
    options_.table.class_names = std::move(names);
  }

  const ModelSpec& spec() const { return run_.spec(); }
  // Whether there are weights to save, even if `train` has thrown.
  bool has_begun_training() const { return has_begun_training_; }

  // Without arrays, these three read the command line's data. `on_epoch` returns whether to go on,
  // and `later_file` must have room for the weights.
  void train(const ArrayParts& arrays, const std::function<bool(const std::string&)>& on_epoch,
             const std::filesystem::path& later_file);
  std::string evaluate(const ArrayParts& arrays);

  struct Predictions {
    std::vector<std::pair<std::vector<float>, Shape>> outputs;
    std::vector<std::string> files;  // of the rows, if those are photos
  };
  Predictions predict(const ArrayParts& arrays);

  // The latest weights, to that file and to the command line's.
  void save(const std::filesystem::path& path);

 private:
  DataOptions data_options(const ArrayParts& arrays);
  Examples load_examples(const ArrayParts& arrays, Mode mode);
  void tell_progress(double share);

  cli::Options options_;
  Listeners listeners_;
  Run run_;
  Stopwatch since_progress_;
  bool has_begun_training_ = false;
  bool is_within_epoch_ = false;  // so the run has steps that it has not saved
};

}  // namespace enginebench::python
