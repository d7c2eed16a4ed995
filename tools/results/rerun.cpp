#include "tools/results/rerun.h"

#include <fmt/ranges.h>

#include "models/zoo/catalog.h"
#include "runtime/host/installation.h"
#include "runtime/host/stop_signal.h"
#include "tools/results/child_process.h"

namespace enginebench {
namespace {

// For keys that have the name of their flag.
void add_flags(const Json& result, std::initializer_list<const char*> keys,
               std::vector<std::string>& flags) {
  for (const char* key : keys) {
    if (result.contains(key)) flags.push_back(fmt::format("--{}={}", key, text_of(result[key])));
  }
}

void add_list(const Json& run, const char* key, std::string_view separator,
              std::vector<std::string>& flags) {
  if (!run.contains(key)) return;
  const auto numbers = run[key].get<std::vector<double>>();
  flags.push_back(numbers.empty() ? fmt::format("--{}=none", key)
                                  : fmt::format("--{}={}", key, fmt::join(numbers, separator)));
}

}  // namespace

Json run_bench(const std::vector<std::string>& flags) {
  std::vector<std::string> command{own_program(), "bench"};
  command.insert(command.end(), flags.begin(), flags.end());
  command.emplace_back("--json=-");
  const ChildResult child = run_child(command);
  if (stop_requested()) return {};
  if (child.exit_code != 0) throw Error(child.failure_code(), child.failure());
  return parse_result(child.out, "a run's output");
}

std::vector<std::string> device_flags_of(const Json& result) {
  std::vector<std::string> flags;
  add_flags(result, {"device", "precision", "winograd", "cuda_graph", "deterministic"}, flags);
  if (result.contains("gpu") && result.value("replicas", 1.0) == 1)
    flags.push_back("--gpu_indices=" + text_of(result["gpu"].at("index")));
  if (result.value("device", Json()) == "cpu")
    add_flags(result, {"isa", "threads", "conv_kernels", "pin_threads"}, flags);
  return flags;
}

std::vector<std::string> flags_of_run(const Json& run) {
  std::vector<std::string> flags = device_flags_of(run);
  add_flags(run,
            {"batch_size",
             "seed",
             "forward_only",
             "num_batches",
             "num_warmup_batches",
             "max_seconds",
             "max_warmup_seconds",
             "optimizer",
             "weight_decay",
             "gradient_clip",
             "max_gradient_norm",
             "label_smoothing",
             "variable_update",
             "dropout",
             "drop_path",
             "sequence_length",
             "momentum",
             "rmsprop_decay",
             "rmsprop_momentum",
             "rmsprop_epsilon",
             "adam_beta1",
             "adam_beta2",
             "adam_epsilon",
             "fp16_loss_scale",
             "fp16_enable_auto_loss_scale",
             "fp16_inc_loss_scale_every_n",
             "gradient_repacking",
             "local_parameter_device",
             "distortions"},
            flags);
  if (!run.contains("schedule")) add_flags(run, {"init_learning_rate"}, flags);
  if (run.value("replicas", 1.0) > 1) flags.push_back("--num_gpus=" + text_of(run["replicas"]));
  if (run.contains("profile")) flags.emplace_back("--profile");
  add_list(run, "crop", ",", flags);
  add_list(run, "trapeze", ",", flags);
  if (run.contains("model_checksum") || !is_in_zoo(text_of(run.value("model", Json()))))
    return flags;
  add_flags(run, {"model", "num_classes", "throttle_range"}, flags);
  add_list(run, "image_size", "x", flags);
  add_list(run, "hidden", ",", flags);
  if (run.value("channels", Json()) == 1) flags.emplace_back("--grey");
  return flags;
}

}  // namespace enginebench
