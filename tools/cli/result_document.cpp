#include "tools/cli/result_document.h"

#include <fmt/chrono.h>

#include "core/graph/cost.h"
#include "runtime/files/atomic_file.h"
#include "runtime/host/host_facts.h"
#include "runtime/host/resources.h"
#include "runtime/host/stop_signal.h"
#include "runtime/training/settings_json.h"
#include "tools/cli/data_summary.h"

namespace enginebench::cli {

Json host_json() {
  const HostFacts host = collect_host_facts();
  return {{"cpu", host.cpu},
          {"instruction_sets", host.instruction_sets},
          {"cores", host.cores},
          {"available_cores", host.available_cores},
          {"cpu_quota", host.cpu_quota ? Json(*host.cpu_quota) : Json()},
          {"memory_bytes", host.memory_bytes},
          {"container", host.container},
          {"gpus", host.gpus},
          {"libraries", host.libraries}};
}

std::string date_and_time() {
  const std::time_t now = std::time(nullptr);
  return fmt::format("{:%FT%TZ}", fmt::gmtime(now));
}

Json epoch_json(const EpochResult& epoch, double tokens) {
  Json json = {{"epoch", epoch.number}, {"loss", epoch.loss}, {"val_loss", nullptr}};
  if (epoch.validation) {
    json["val_loss"] = epoch.validation->loss;
    if (epoch.validation->accuracy) json["val_accuracy"] = *epoch.validation->accuracy;
  }
  json["seconds"] = epoch.seconds;
  if (tokens > 0)
    json["tokens_per_sec"] = tokens * static_cast<double>(epoch.examples) / epoch.seconds;
  json["data_wait_share"] = epoch.seconds_waited / epoch.seconds;
  return json;
}

Json history_json(const TrainingProgress& progress) {
  Json epochs = Json::array();
  for (const auto& [epoch, loss, validation_loss] : progress.history)
    epochs.push_back({{"epoch", epoch},
                      {"loss", loss},
                      {"val_loss", validation_loss ? Json(*validation_loss) : Json()}});
  return epochs;
}

ResultDocument::ResultDocument(const Options& options)
    : options_(options),
      json_({{"schema_version", kSchemaVersion},
             {"command", name_of(options.command)},
             {"version", ENGINEBENCH_VERSION},
             {"date", date_and_time()}}) {
  if (options.label) json_["label"] = *options.label;
  for (const auto& [batch, rate] : options.batch_trials)
    json_["batch_search"].push_back(
        {{"batch_size", batch}, {"images_per_sec", rate ? Json(*rate) : Json()}});
}

void ResultDocument::add_device(const Device& device) {
  const DeviceInfo info = device.backend->describe();
  json_["device"] = info.device;
  json_["isa"] = info.isa;
  json_["threads"] = info.threads;
  json_["precision"] = enginebench::name_of(info.precision);
  json_["conv_kernels"] = kConvKernelNames[static_cast<size_t>(options_.run.device.conv_kernels)];
  json_["winograd"] = options_.run.device.winograd;
  if (info.device == "cpu") {
    const Pinning& pinning = device.pinning;
    json_["pin_threads"] = kPinThreadsNames[static_cast<size_t>(options_.run.device.pin_threads)];
    json_["pinned_cores"] = pinning.cores;
    if (pinning.cores.empty()) json_["why_not_pinned"] = pinning.why_not;
  }
  if (!info.gpu) return;
  json_["gpu"] = {{"index", info.gpu->index},
                  {"name", info.gpu->name},
                  {"compute_capability", info.gpu->compute_capability},
                  {"memory_bytes", info.gpu->memory_bytes},
                  {"libraries", info.gpu->libraries}};
  json_["cuda_graph"] =
      options_.run.device.gpu.cuda_graph && !options_.run.profile && !options_.run.trace;
  json_["deterministic"] = options_.run.device.gpu.deterministic;
}

void ResultDocument::add_run(const Device& device, const Session& session,
                             const std::vector<OpTiming>& profile) {
  add_device(device);
  const bool trains = session.trains();
  json_.update(settings_json(session, trains));
  json_["replicas"] = session.replicas().size();
  json_["parameters"] = parameter_count(session.variables());
  json_["expected_memory_bytes"] = session.memory().host_peak;
  json_["peak_memory_bytes"] = peak_memory();
  if (session.memory().gpu > 0) json_["gpu_memory_bytes"] = session.memory().gpu;
  if (trains && session.recipe().loss_scaling.dynamic)
    json_["final_loss_scale"] = session.loss_scale();
  json_["interrupted"] = stop_requested().has_value();
  for (const OpTiming& timing : profile) {
    json_["profile"].push_back({{"layer", timing.layer},
                                {"op", timing.op},
                                {"kernel", timing.kernel},
                                {"seconds", timing.seconds},
                                {"flops", timing.flops},
                                {"bytes", timing.bytes}});
  }
}

void ResultDocument::add_replicas(const ReplicaSummary& summary) {
  if (summary.costs.busy_seconds.size() == 1) return;
  json_["variable_update"] = enginebench::name_of(options_.run.replicas.update);
  if (json_.contains("gpu") && options_.run.replicas.update == VariableUpdate::parameter_server)
    json_["local_parameter_device"] = options_.run.replicas.parameters_on_host ? "cpu" : "gpu";
  json_["gradient_repacking"] = options_.run.replicas.gradient_buckets;
  json_["expected_memory_bytes"] = summary.expected_memory;
  json_["peak_memory_bytes"] = summary.peak_memory;
  json_["exchange_seconds"] = summary.costs.exchange_seconds;
  json_["replica_busy_seconds"] = summary.costs.busy_seconds;
  json_["straggler"] = summary.costs.straggler ? Json(*summary.costs.straggler) : Json();
  json_["replicas_identical"] = summary.are_identical;
}

void ResultDocument::add_data(const DataReport& report) {
  json_["data"] = data_json(report);
  json_["skipped_records"] = report.skipped();
  json_["skipped_by_kind"] = report.skipped_by_kind();
}

const Json& ResultDocument::whole() {
  json_["host"] = host_json();
  return json_;
}

std::string ResultDocument::text() {
  return whole().dump(2, ' ', false, Json::error_handler_t::replace);
}

void ResultDocument::print_and_write(Console& console) {
  if (options_.format == TableFormat::json && options_.json != "-") console.json(text());
  write(console);
}

void ResultDocument::write(Console& console) {
  if (!options_.json || console.is_mute()) return;
  if (options_.json == "-") return console.json(text());
  write_file(*options_.json, text() + "\n");
}

}  // namespace enginebench::cli
