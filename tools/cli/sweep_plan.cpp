#include "tools/cli/sweep_plan.h"

#include <set>

#include "core/names.h"
#include "models/zoo/catalog.h"
#include "runtime/host/host_facts.h"
#include "runtime/host/resources.h"
#include "runtime/training/checkpoint.h"
#include "runtime/training/imported/opening.h"
#include "tools/cli/arguments.h"

namespace enginebench::cli {
namespace {

constexpr size_t kMostRows = 10000;
constexpr size_t kMostBytesOfFlags = size_t{16} << 20U;
constexpr const char* kLargeModel = "resnet50";

struct Axis {
  std::string flag;
  std::vector<std::string> values;
};

struct SuitePlan {
  std::vector<Axis> axes;
  // The model's own would take a CPU minutes for a few steps.
  const char* batch_of_large_model;
};

Options options_of(const SweepRow& row) {
  return parse_arguments(std::vector<std::string_view>(row.arguments.begin(), row.arguments.end()));
}

// 1, 2, 4 and so on, and then `most`.
Axis doubling(const char* flag, int most) {
  Axis axis{flag, {}};
  for (int count = 1; count < most; count *= 2) axis.values.push_back(std::to_string(count));
  axis.values.push_back(std::to_string(most));
  return axis;
}

// Those that the CPU lacks become rows that say so, but for the ones that only add to bf16.
Axis instruction_sets(const std::vector<Isa>& usable) {
  if (usable.back() >= Isa::neon) return {"isa", {"generic", std::string(name_of(usable.back()))}};
  Axis axis{"isa", {"sse41", "avx", "avx2", "avx512"}};
  for (const Isa isa : usable) {
    if (has_bf16_products(isa)) axis.values.emplace_back(name_of(isa));
  }
  return axis;
}

// Each set runs in the precision that it is for.
void add_precisions(std::vector<SweepRow>& rows) {
  const auto is_for_bf16 = [](const SweepRow& row) {
    const std::optional<Isa> isa = options_of(row).run.device.isa;
    return isa && has_bf16_products(*isa);
  };
  if (std::ranges::none_of(rows, is_for_bf16)) return;
  for (SweepRow& row : rows) {
    const std::string precision = is_for_bf16(row) ? "bf16" : "fp32";
    row.arguments.push_back("--precision=" + precision);
    row.varied.emplace_back("precision", precision);
  }
}

// On the CPU a replica keeps its number of cores, so that more replicas are more hardware.
SuitePlan plan_scaling(const SweepOptions& options) {
  constexpr int kMostOnCpu = 8;
  const auto wants_cpu = [](const Setting& setting) {
    return setting.name == "device" && lower_case(setting.value) == "cpu";
  };
  const auto gpus = static_cast<int>(collect_host_facts().gpus.size());
  std::vector<Axis> axes{{"model", {kLargeModel}},
                         {"variable_update", {"replicated", "parameter_server", "independent"}}};
  if (gpus > 0 && std::ranges::none_of(options.bench_settings, wants_cpu)) {
    axes.insert(axes.end(), {{"device", {"gpu"}}, doubling("num_gpus", gpus)});
    return {axes, "64"};
  }
  const int replicas = std::min(available_cores(), kMostOnCpu);
  axes.insert(axes.end(), {{"device", {"cpu"}},
                           doubling("num_gpus", replicas),
                           {"threads", {std::to_string(available_cores() / replicas)}}});
  return {axes, "4"};
}

SuitePlan plan_of(Suite suite, const SweepOptions& options, const std::vector<Isa>& isas) {
  const Axis small_and_large{"model", {"mnist_mlp", kLargeModel}};
  const Axis on_cpu{"device", {"cpu"}};
  switch (suite) {
    case Suite::isa:
      return {{small_and_large, on_cpu, instruction_sets(isas)}, "4"};
    case Suite::cpu_vs_gpu:
      return {{{"model", {"boston_mlp", "mnist_mlp", "donkey_linear", kLargeModel}},
               {"device", {"cpu", "gpu"}}},
              "32"};
    case Suite::precision:
      return {{{"model", {kLargeModel}}, {"precision", {"fp32", "tf32", "fp16", "bf16"}}}, "32"};
    case Suite::batch:
      return {{{"model", {"mnist_mlp", "donkey_linear"}},
               {"batch_size", {"1", "8", "32", "128", "512"}}},
              "4"};
    case Suite::scaling:
      return plan_scaling(options);
    case Suite::threads:
      break;
  }
  return {{small_and_large, on_cpu, doubling("threads", available_cores())}, "4"};
}

bool names_data(std::string_view flag) { return flag == "data_dir" || flag == "tub"; }

Axis axis_of(const Setting& setting) {
  if (setting.name == "save" || setting.name == "train_dir" || setting.name == "trace")
    throw bad_input("each run of a sweep would overwrite --{}; leave it out", setting.name);
  std::error_code unreadable;
  if ((names_data(setting.name) || setting.name == "init_from" || setting.name == "model") &&
      std::filesystem::exists(setting.value, unreadable))
    return {setting.name, {setting.value}};
  // These have commas within one value.
  constexpr std::string_view kLists[] = {"crop",       "gpu_indices", "augmentations",
                                         "hidden",     "freeze",      "ignore_columns",
                                         "pixel_mean", "pixel_std",   "trapeze"};
  const char separator = std::ranges::count(kLists, setting.name) > 0 ? ':' : ',';
  Axis axis{setting.name, {}};
  std::set<std::string_view> seen;
  for (const std::string_view value : split(setting.value, separator)) {
    if (seen.insert(value).second) axis.values.emplace_back(value);
  }
  return axis;
}

bool has(const std::vector<Axis>& axes, std::string_view flag) {
  return std::ranges::count(axes, flag, &Axis::flag) > 0;
}

// Long enough for a small model, and short enough for a large one.
void add_lengths(std::vector<Axis>& axes) {
  if (!has(axes, "num_batches") && !has(axes, "num_epochs")) {
    axes.push_back({"num_batches", {"2000"}});
    if (!has(axes, "max_seconds")) axes.push_back({"max_seconds", {"2"}});
  }
  if (!has(axes, "num_warmup_batches") && !has(axes, "max_warmup_seconds"))
    axes.push_back({"max_warmup_seconds", {"0.5"}});
}

std::vector<SweepRow> combine(const std::vector<Axis>& axes) {
  size_t count = 1;
  size_t bytes = 0;
  for (const Axis& axis : axes) {
    count *= axis.values.size();
    if (count > kMostRows)
      throw bad_input("the lists make more than {} rows; shorten them", kMostRows);
    bytes += axis.flag.size() + std::ranges::max(axis.values, {}, &std::string::size).size();
  }
  if (count * bytes > kMostBytesOfFlags)
    throw bad_input("the rows' flags come to more than {} MiB; shorten the lists",
                    kMostBytesOfFlags >> 20);

  // The last axis changes fastest.
  std::vector<SweepRow> rows(count);
  size_t run = count;
  for (const Axis& axis : axes) {
    run /= axis.values.size();
    for (size_t i = 0; i < count; ++i) {
      const std::string& value = axis.values[i / run % axis.values.size()];
      rows[i].arguments.push_back(fmt::format("--{}={}", axis.flag, value));
      if (axis.values.size() > 1 || axis.flag == "model")
        rows[i].varied.emplace_back(axis.flag, value);
    }
  }
  return rows;
}

}  // namespace

std::optional<std::string> model_of_checkpoint(const SweepOptions& options) {
  std::optional<std::string> name;
  for (const Setting& setting : options.bench_settings) {
    if (setting.name != "init_from" && setting.name != "checkpoint") continue;
    std::error_code unreadable;
    if (std::filesystem::is_regular_file(setting.value, unreadable))
      name = has_onnx_name(setting.value) ? setting.value
                                          : Checkpoint(setting.value).metadata("model");
    if (std::filesystem::is_directory(setting.value, unreadable))
      name = setting.value + "/";  // which is no name of the zoo
  }
  return name;
}

std::vector<SweepRow> plan_sweep(const SweepOptions& options,
                                 const std::optional<std::string>& model,
                                 const std::vector<Isa>& isas) {
  const SuitePlan suite = options.suite ? plan_of(*options.suite, options, isas)
                                        : SuitePlan{{{"model", {"mnist_mlp"}}}, nullptr};
  std::vector<Axis> axes = suite.axes;
  if (model) {
    std::erase_if(axes, [](const Axis& axis) { return axis.flag == "model"; });
    if (is_in_zoo(*model)) axes.insert(axes.begin(), {"model", {*model}});
  }
  for (const Setting& setting : options.bench_settings) {
    const bool repeats = names_data(setting.name) || setting.name == "input_shape";
    const auto same = repeats ? axes.end() : std::ranges::find(axes, setting.name, &Axis::flag);
    (same == axes.end() ? axes.emplace_back() : *same) = axis_of(setting);
  }
  add_lengths(axes);

  std::vector<SweepRow> rows = combine(axes);
  if (options.suite == Suite::isa && !has(axes, "precision")) add_precisions(rows);
  for (SweepRow& row : rows) {
    const Options bench = options_of(row);
    if (bench.finds_batch)
      throw bad_input("the runs of a row need one batch size; give --batch_size a list of numbers");
    if (suite.batch_of_large_model != nullptr && bench.run.model.name == kLargeModel &&
        !bench.run.recipe.batch_size)
      row.arguments.push_back(fmt::format("--batch_size={}", suite.batch_of_large_model));
  }
  return rows;
}

}  // namespace enginebench::cli
