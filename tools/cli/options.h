#pragma once

#include <algorithm>
#include <filesystem>
#include <map>

#include "runtime/training/run.h"
#include "tools/results/batch_search.h"
#include "tools/results/regression_gate.h"
#include "tools/results/table.h"

namespace enginebench::cli {

enum class Command {
  bench,
  train,
  eval,
  predict,
  export_model,
  doctor,
  sweep,
  compare,
  report,
  verify,
  models,
  score
};
inline constexpr std::array<std::string_view, 12> kCommandNames = {
    "bench", "train",   "eval",   "predict", "export", "doctor",
    "sweep", "compare", "report", "verify",  "models", "score"};
inline std::string_view name_of(Command command) {
  return kCommandNames[static_cast<size_t>(command)];
}

enum class Suite { isa, cpu_vs_gpu, precision, batch, threads, scaling };
inline constexpr std::array<std::string_view, 6> kSuiteNames = {"isa",   "cpu_vs_gpu", "precision",
                                                                "batch", "threads",    "scaling"};

struct Setting {
  std::string name;
  std::string value;
};

// Flags of tf_cnn_benchmarks that only stand for others, or are only shown.
struct TfFlags {
  std::optional<std::filesystem::path> train_dir;
  std::optional<int64_t> eval_batch_size;
  std::optional<int64_t> num_eval_batches;
  std::optional<double> num_eval_epochs;
  bool eval = false;
  std::string_view data_format = "NHWC";
  std::vector<std::string_view> without_effect;
};

struct SweepOptions {
  std::vector<Setting> bench_settings;  // each value may be a list
  std::optional<Suite> suite;
};

struct CompareOptions {
  Turns turns;
  double margin_percent = 5;
  std::optional<double> fail_if_slower;
  std::optional<std::filesystem::path> baseline;
  std::optional<double> max_seconds;
  bool published = false;
};

// What the command line asks for. A command passes on only the member that each part needs, and
// nothing writes to it once the command has begun.
struct Options {
  bool was_given(std::string_view flag) const {
    return std::ranges::count(settings, flag, &Setting::name) > 0;
  }

  Command command = Command::bench;
  bool command_was_named = false;
  bool help = false;
  bool help_in_full = false;
  bool help_tf_flags = false;
  bool version = false;
  std::vector<Setting> settings;  // as they were given
  std::vector<std::filesystem::path> flag_files;

  RunOptions run;
  bool runs_checkpoint = false;  // as it is, where --init_from would fit its model to the data
  BenchOptions bench;
  TfFlags tf;
  SweepOptions sweep;
  CompareOptions compare;
  std::optional<int64_t> repeats;
  bool finds_batch = false;
  std::vector<BatchTrial> batch_trials;  // by which it was found

  std::vector<std::filesystem::path> data;
  TableOptions table;
  std::optional<int64_t> top;
  Wanted subset = Wanted::test_or_any;
  std::vector<std::filesystem::path> files;  // to compare or report
  std::optional<std::filesystem::path> against;
  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> json;
  std::optional<std::filesystem::path> trace;
  TableFormat format = TableFormat::table;
  std::optional<std::string> label;
  std::optional<std::string> python;

  std::optional<std::filesystem::path> car_config;
  std::optional<std::filesystem::path> pilot_file;  // the car's, beside the checkpoint
};

inline bool repeats_until_decided(const Options& options) {
  return options.compare.fail_if_slower && (!options.repeats || options.compare.max_seconds);
}

}  // namespace enginebench::cli
