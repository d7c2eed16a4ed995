#pragma once

#include <filesystem>

#include "runtime/bench.h"
#include "runtime/data/data_files.h"
#include "runtime/device.h"
#include "runtime/train.h"

namespace enginebench::cli {

enum class Command { bench, train, eval, predict, verify, models };
inline constexpr std::array<std::string_view, 6> kCommandNames = {"bench",   "train",  "eval",
                                                                  "predict", "verify", "models"};
inline std::string_view name_of(Command command) {
  return kCommandNames[static_cast<size_t>(command)];
}

// What the command line asks for. An unset field takes the model's default.
struct Options {
  Command command = Command::bench;
  bool command_was_named = false;
  bool help = false;
  bool version = false;

  DeviceOptions device;
  std::optional<int64_t> memory_limit;
  uint64_t seed = 1234;

  std::optional<std::string> model;
  ModelOptions model_options;
  std::optional<int64_t> batch_size;
  std::optional<OptimizerKind> optimizer;
  std::optional<float> learning_rate;
  std::optional<float> weight_decay;

  BenchOptions bench;
  bool forward_only = false;
  TrainOptions train;
  std::optional<double> validation_split;

  std::vector<std::filesystem::path> data;
  Wanted subset = Wanted::test_or_else_train;
  std::optional<std::filesystem::path> weights;  // --init_from or --checkpoint
  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> json;
  bool profile = false;
};

}  // namespace enginebench::cli
