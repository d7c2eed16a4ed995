#include "tools/cli/run_summary.h"

#include "runtime/host/cpu_identity.h"
#include "tools/doctor/examination.h"

namespace enginebench::cli {

const RunOptions& with_checkpoint(const Options& options) {
  if (options.run.checkpoint.weights || options.run.model.folder) return options.run;
  throw bad_input(
      "{} needs --checkpoint=FILE, such as one from train --save=FILE, or --model=FOLDER",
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

std::vector<doctor::Finding> warn_of_host(const Run& run, bool has_replicas, Console& console) {
  std::vector<doctor::Finding> warnings = doctor::warnings_for_a_run(
      doctor::glance(run.device()), run.backend().describe().gpu.has_value());
  // Replicas divide the cores on purpose, and keep them busy.
  std::erase_if(warnings, [&](const doctor::Finding& warning) {
    return has_replicas && (warning.id == "cpu_quota" || warning.id == "cpu_contention");
  });
  for (const doctor::Finding& warning : warnings)
    console.note(fmt::format("warning [{}]: {}; {}", warning.id, warning.evidence, warning.advice));
  return warnings;
}

void show_device(const Backend& backend, const RunOptions& options, bool has_replicas,
                 Console& console) {
  const DeviceInfo info = backend.describe();
  console.field("Device", fmt::format("{} ({})", info.device,
                                      info.gpu ? info.gpu->name : identify_cpu().name));
  if (info.gpu) {
    console.field("CUDA graph", options.device.gpu.cuda_graph && !options.profile ? "on" : "off");
  } else {
    console.field("ISA", info.isa);
    console.field("Threads",
                  fmt::format("{}{}", info.threads, has_replicas ? " for each replica" : ""));
  }
  console.field("Precision", enginebench::name_of(info.precision));
}

std::vector<OpTiming> show_profile(const Session& session, const RunOptions& options,
                                   Console& console) {
  if (!options.profile) return {};
  std::vector<OpTiming> timings = session.main_step().executable->timings();
  console.profile(timings);
  return timings;
}

}  // namespace enginebench::cli
