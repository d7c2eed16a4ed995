#include "tools/cli/run_summary.h"

#include <fmt/ranges.h>

#include "models/endings.h"
#include "runtime/host/cpu_identity.h"
#include "tools/cli/openmp_binding.h"
#include "tools/cli/trace_file.h"
#include "tools/doctor/examination.h"

namespace enginebench::cli {
namespace {

// As taskset takes them, such as "0-3,8".
std::string core_ranges(std::vector<int> cores) {
  std::ranges::sort(cores);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && cores[last + 1] == cores[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cores[first])
                                   : fmt::format("{}-{}", cores[first], cores[last]));
  }
  return fmt::format("{}", fmt::join(ranges, ","));
}

std::string describe_pinning(const Pinning& pinning, bool has_replicas) {
  if (pinning.cores.empty()) return "no, as " + pinning.why_not;
  return fmt::format("to core{} {}{}", pinning.cores.size() > 1 ? "s" : "",
                     core_ranges(pinning.cores), has_replicas ? " in rank 0" : "");
}

}  // namespace

const RunOptions& with_checkpoint(const Options& options) {
  const ModelChoice& model = options.run.model;
  if (options.run.checkpoint.weights || model.folder || model.onnx) return options.run;
  throw bad_input(
      "{} needs --checkpoint=FILE, such as one from train --save=FILE, or --model=FOLDER or "
      "FILE.onnx",
      name_of(options.command));
}

DataOptions data_options(const Options& options, Console& console) {
  if (!options.data.empty())
    return {options.data, [&console](double share) { console.progress(share); }, true,
            options.table};
  throw bad_input(
      "{} needs --data_dir=PATH: a tub, a folder of images or of IDX files, or an NPZ or CSV file",
      name_of(options.command));
}

double tokens_in_an_example(const ModelSpec& spec) {
  return spec.model.takes_tokens() ? static_cast<double>(spec.model.input_shape()[0]) : 0;
}

std::string_view labelled_thing(const DataSpec& model) {
  const Head& head = model.heads.front();
  const size_t axes = without_axes_of_one(head.label_shape()).size();
  if (head.classifies() && head.positions == 0) return "example";
  if (model.labels_tokens()) return "token";
  if (head.classifies()) return axes == 1 ? "time step" : "pixel";
  return axes == 0 ? "example" : axes == 1 || !head.is_binary() ? "value" : "pixel";
}

void show_loss(const Run& run, const RunOptions& options, std::string_view title,
               Console& console) {
  const auto& [model, recipe] = run.spec();
  if (!model.is_imported && !options.model.loss) return;
  const Objective& objective = recipe.objectives.front();
  const FinalActivation activation = objective.loss.kind == op::LossKind::squared_error
                                         ? FinalActivation::none
                                         : final_activation(model.graph, model.graph.outputs()[0]);
  console.field(title, fmt::format("{} for each {}{}{}", enginebench::name_of(objective.loss.kind),
                                   objective.predicts_next ? "next " : "",
                                   labelled_thing(DataSpec::of(run.spec())),
                                   activation == FinalActivation::none
                                       ? ""
                                       : fmt::format(", from before the model's {}",
                                                     enginebench::name_of(activation))));
}

std::vector<doctor::Finding> warn_of_host(const Run& run, bool has_replicas, Console& console) {
  if (run.only_plans()) return {};
  std::vector<doctor::Finding> warnings = doctor::warnings_for_a_run(
      doctor::glance(run.device()), run.backend().describe().gpu.has_value());
  // Replicas divide the cores on purpose, and keep them busy.
  std::erase_if(warnings, [&](const doctor::Finding& warning) {
    return has_replicas && (warning.id == "cpu_quota" || warning.id == "cpu_contention");
  });
  for (const doctor::Finding& warning : warnings)
    console.note(fmt::format("warning [{}]: {}; {}", warning.id, warning.evidence, warning.advice));
  tell_of_openmp_binding(console.notifier());
  return warnings;
}

void show_device(const Device& device, const RunOptions& options, bool has_replicas,
                 Console& console) {
  const DeviceInfo info = device.backend->describe();
  console.field("Device", fmt::format("{} ({})", info.device,
                                      info.gpu ? info.gpu->name : identify_cpu().name));
  if (info.gpu) {
    console.field("CUDA graph", options.device.gpu.cuda_graph && !options.profile && !options.trace
                                    ? "on"
                                    : "off");
    const auto& folder = options.device.plan_folder;
    console.field("Plan cache",
                  folder && !options.device.gpu.deterministic ? folder->string() : "off");
  } else {
    console.field("ISA", info.isa);
    console.field("Threads",
                  fmt::format("{}{}", info.threads, has_replicas ? " for each replica" : ""));
    console.field("Pinned", describe_pinning(device.pinning, has_replicas));
  }
  console.field("Precision", enginebench::name_of(info.precision));
}

std::vector<OpTiming> finish_measuring(const Run& run, const Options& options, Console& console) {
  if (options.trace && !console.is_mute()) {
    write_trace(run, *options.trace);
    console.note(fmt::format("wrote {}, which ui.perfetto.dev opens", options.trace->string()));
  }
  if (!options.run.profile) return {};
  std::vector<OpTiming> timings = run.session().main_step().executable->timings();
  console.profile(timings);
  return timings;
}

}  // namespace enginebench::cli
