#pragma once

#include <filesystem>
#include <map>

#include "runtime/data/loading.h"
#include "runtime/devices/device.h"
#include "runtime/training/bench.h"
#include "runtime/training/train.h"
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
  models
};
inline constexpr std::array<std::string_view, 11> kCommandNames = {
    "bench", "train",   "eval",   "predict", "export", "doctor",
    "sweep", "compare", "report", "verify",  "models"};
inline std::string_view name_of(Command command) {
  return kCommandNames[static_cast<size_t>(command)];
}

enum class Suite { isa, cpu_vs_gpu, precision, batch, threads, scaling };
inline constexpr std::array<std::string_view, 6> kSuiteNames = {"isa",   "cpu_vs_gpu", "precision",
                                                                "batch", "threads",    "scaling"};

enum class VariableUpdate { parameter_server, replicated, independent, horovod };
inline constexpr std::array<std::string_view, 4> kVariableUpdateNames = {
    "parameter_server", "replicated", "independent", "horovod"};
inline std::string_view name_of(VariableUpdate update) {
  return kVariableUpdateNames[static_cast<size_t>(update)];
}

struct Setting {
  std::string name;
  std::string value;
};

struct TrainingFlags {
  struct Constant {
    float Optimizer::*field;
    float value;
    std::optional<OptimizerKind> only_for;
  };

  std::optional<OptimizerKind> optimizer;
  std::map<std::string, Constant> constants;  // by flag
  std::optional<double> learning_rate;
  std::optional<LearningRate> piecewise;
  std::optional<double> resnet_base_rate;
  double warmup_epochs = 0;
  double epochs_per_decay = 0;
  double decay_factor = 0;
  double minimum_rate = 0;
  bool report_total_loss = true;
  std::optional<float> loss_scale;
  std::optional<int64_t> epochs;
  std::optional<int64_t> patience;
  std::optional<double> min_delta;
  std::optional<bool> keep_best;
  bool dynamic_loss_scale = false;
  std::optional<int64_t> loss_scale_interval;
};

// What the command line asks for. An unset field takes the model's default.
struct Options {
  Command command = Command::bench;
  bool command_was_named = false;
  bool help = false;
  bool help_tf_flags = false;
  bool version = false;
  std::vector<Setting> settings;  // as they were given
  std::vector<std::filesystem::path> flag_files;

  DeviceOptions device;
  std::optional<int64_t> memory_limit;
  uint64_t seed = 1234;

  std::optional<std::string> model;
  ModelOptions model_options;
  std::optional<int64_t> batch_size;
  TrainingFlags training;

  BenchOptions bench;  // its steps are settled once the batch is known
  std::optional<int64_t> num_batches;
  std::optional<double> num_epochs;
  bool forward_only = false;
  bool print_accuracy = false;
  bool eval = false;
  std::optional<int64_t> eval_batch_size;
  std::optional<int64_t> num_eval_batches;
  std::optional<double> num_eval_epochs;
  std::string_view data_format = "NHWC";
  std::vector<std::string_view> flags_without_effect;

  int num_gpus = 1;
  std::vector<int> gpu_indices;
  VariableUpdate variable_update = VariableUpdate::parameter_server;
  bool parameters_on_host = false;
  int64_t gradient_buckets = 0;
  double replica_timeout = 120;
  // Set once the replicas have started.
  Group* group = nullptr;
  std::optional<int64_t> memory_share;

  TrainOptions train;
  std::optional<std::filesystem::path> save;
  bool resume = false;
  std::optional<std::filesystem::path> train_dir;
  std::optional<double> validation_split;

  std::vector<std::filesystem::path> data;
  Wanted subset = Wanted::test_or_any;
  std::optional<std::filesystem::path> weights;  // --init_from or --checkpoint
  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> json;
  bool profile = false;

  std::optional<std::filesystem::path> against;
  std::vector<Setting> bench_settings;  // of a sweep; each value may be a list
  std::optional<Suite> suite;
  TableFormat format = TableFormat::table;
  std::optional<int64_t> repeats;
  std::vector<std::filesystem::path> files;  // to compare or report
  std::array<std::string, 2> commands;       // --a and --b
  std::vector<std::string> passed_on;        // to both
  double margin_percent = 5;
  std::optional<double> fail_if_slower;
  bool published = false;
};

}  // namespace enginebench::cli
