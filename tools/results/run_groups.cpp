#include "tools/results/run_groups.h"

#include <fmt/format.h>

#include "models/zoo/catalog.h"
#include "tools/results/latencies.h"
#include "tools/results/statistics.h"

namespace enginebench {
namespace {

// What a run found out, or follows from its other settings.
constexpr std::string_view kNoSettings[] = {"schema_version",
                                            "command",
                                            "date",
                                            "label",
                                            "batch_search",
                                            "roofline",
                                            "host",
                                            "gpu",
                                            "row",
                                            "pinned_cores",
                                            "why_not_pinned",
                                            "warnings",
                                            "interrupted",
                                            "images_per_sec",
                                            "tokens_per_sec",
                                            "latency_ms",
                                            "step_seconds",
                                            "losses",
                                            "loss_steps",
                                            "profile",
                                            "parameters",
                                            "flops_per_image",
                                            "expected_memory_bytes",
                                            "peak_memory_bytes",
                                            "gpu_memory_bytes",
                                            "final_loss_scale",
                                            "exchange_seconds",
                                            "replica_busy_seconds",
                                            "straggler",
                                            "replicas_identical",
                                            "skipped_records",
                                            "skipped_by_kind",
                                            "top_1_accuracy",
                                            "top_5_accuracy",
                                            "schedule",
                                            "ranks",
                                            "notes"};

void flatten(const Json& value, const std::string& name, RunGroup::Values& values) {
  if (!value.is_object()) {
    // Tools such as jq rewrite 0.0 as 0.
    values[name] = value.is_number_float() ? fmt::format("{}", value.get<double>())
                   : value.is_null()       ? "none"
                                           : text_of(value);
    return;
  }
  for (const auto& member : value.items())
    flatten(member.value(), name + "." + member.key(), values);
}

// Or nothing, for a model that has none or is not ours.
std::string default_image_size(const std::string& model) {
  // Once, as making a model is slow beside looking at a run.
  static const auto sizes = [] {
    std::map<std::string, std::string> by_model;
    for (const std::string_view name : model_names()) {
      if (const auto size = make_model(name).model.zoo_options.value().image_size)
        by_model.emplace(name, fmt::format("[{},{}]", size->height, size->width));
    }
    return by_model;
  }();
  const auto found = sizes.find(model);
  return found == sizes.end() ? "" : found->second;
}

// A key that a run leaves out is unknown, and agrees with any value. These are left out when they
// are known.
void add_implied_settings(const Json& run, RunGroup::Values& settings) {
  if (run.contains("forward_only")) {
    settings.emplace("eval", run.contains("top_1_accuracy") ? "true" : "false");
    settings.emplace("eval_during_training", "false");
  }
  if (run.contains("synthetic")) settings.emplace("dataset", "the model's own");
  if (run.contains("schema_version")) {
    for (const char* key : {"crop", "trapeze"}) settings.emplace(key, "none");
    for (const char* key : {"max_gradient_norm", "frozen_tensors"}) settings.emplace(key, "0");
  }
  // Our own log does not show --image_size, and tf_cnn_benchmarks has no such flag.
  if (settings.contains("image_size") || !settings.contains("model") ||
      run.value("version", Json()) == "enginebench" || run.contains("dataset"))
    return;
  if (std::string size = default_image_size(settings["model"]); !size.empty())
    settings["image_size"] = std::move(size);
}

RunGroup group_of(const Json& run) {
  RunGroup group;
  for (const auto& member : run.items()) {
    if (std::ranges::count(kNoSettings, member.key()) == 0)
      flatten(member.value(), member.key(), group.settings);
    if (member.key() == "host" || member.key() == "gpu")
      flatten(member.value(), member.key(), group.host);
  }
  group.parameters = text_of(run.value("parameters", Json()));
  for (const char* key : {"label", "date"}) {
    if (run.contains(key)) group.origin[key] = run[key];
  }
  add_implied_settings(run, group.settings);
  return group;
}

struct RowOfSweep {
  RunGroup::Values flags;  // rows may differ in one that no key tells of, such as --data_dir
  std::string failure;
};

std::map<std::string, RowOfSweep> rows_by_id(const Json& result) {
  std::map<std::string, RowOfSweep> rows;
  for (const Json& json : result.value("rows", Json::array())) {
    RowOfSweep& row = rows[text_of(json.at("id"))];
    for (const auto& flag : json.at("flags").items()) row.flags[flag.key()] = text_of(flag.value());
    if (json.value("status", "") == "failed") row.failure = json.value("reason", "no reason given");
    if (json.value("status", "") == "unfinished") row.failure = "the sweep did not finish it";
  }
  return rows;
}

// Counts the run's ranks, and returns whether an earlier file has brought its job.
bool is_of_counted_job(const Json& run, RunGroup& group) {
  if (!run.contains("ranks")) return false;
  int64_t job = 0;
  for (const Json& rank : run["ranks"])
    job = std::max(job, group.runs_by_rank[rank.get<int64_t>()]);
  for (const Json& rank : run["ranks"]) group.runs_by_rank[rank.get<int64_t>()] = job + 1;
  if (job < group.jobs_with_ranks) return true;
  group.jobs_with_ranks = job + 1;
  return false;
}

// A score in the form of a sweep.
Json as_runs(const Json& score) {
  Json runs = Json::array();
  for (const std::string figure : {"training_score", "inference_score"}) {
    Json run = {{"model", figure}};
    for (const char* key : {"suite_version", "version", "label", "date", "device", "isa", "threads",
                            "precision", "conv_kernels", "winograd", "cuda_graph", "deterministic",
                            "interrupted", "host", "gpu"}) {
      if (score.contains(key)) run[key] = score[key];
    }
    if (score.value("busy_host", false))
      run["notes"] = Json::array({"the score was taken on a busy host"});
    for (const Json& rate : score.value(figure + "_rounds", Json::array())) {
      run["images_per_sec"] = rate;
      runs.push_back(run);
    }
  }
  return {{"command", "sweep"}, {"runs", runs}};
}

}  // namespace

void add_runs(const Json& result, const std::string& name, RunGroups& groups) {
  if (result.at("command") == "score")
    return add_runs(reading(name, [&] { return as_runs(result); }), name, groups);
  reading(name, [&] {
    const std::vector<const Json*> runs = runs_of(result, name);
    const std::map<std::string, RowOfSweep> rows = rows_by_id(result);
    std::set<std::string> said;
    const auto note = [&](const std::string& text) {
      if (said.insert(text).second)
        groups.notes.push_back(
            fmt::format("{}: {}", std::filesystem::path(name).filename().string(), text));
    };
    for (const std::string& remark : remarks_on(result)) note(remark);
    for (const Json* run : runs) {
      RunGroup found = group_of(*run);
      if (result.contains("label")) found.origin["label"] = result["label"];
      const auto row = rows.empty() ? rows.end() : rows.find(text_of(run->at("row")));
      if (row != rows.end())
        found.settings.insert(row->second.flags.begin(), row->second.flags.end());
      const auto rate = run->at("images_per_sec").get<double>();
      if (rate <= 0) throw bad_input("{} holds a rate of {}; run it again", name, rate);
      const auto [place, is_new] = groups.places.emplace(found.settings, groups.list.size());
      if (is_new) groups.list.push_back(std::move(found));
      RunGroup& group = groups.list[place->second];
      group.was_interrupted |= run->value("interrupted", false);
      group.diverged |= step_of_divergence(*run).has_value();
      if (row != rows.end() && !row->second.failure.empty()) group.failure = row->second.failure;
      if (is_of_counted_job(*run, group)) {
        note("it is from another rank of a job that is already counted");
      } else {
        group.rates.push_back(rate);
        if (run->contains("latency_ms"))
          group.latencies.push_back(latency_from_json(run->at("latency_ms")));
      }
    }
    for (const Json& run : result.value("unfinished", Json::array()))
      groups.unfinished.insert(group_of(run).settings);
    for (const RunGroup::Values& settings : groups.unfinished) {
      if (const auto place = groups.places.find(settings); place != groups.places.end())
        groups.list[place->second].failure = "its log has no total";
    }
  });
}

RunGroups baseline_runs(const Json& result, const std::string& name, std::optional<double> percent,
                        const Notify& note) {
  RunGroups groups;
  add_runs(result, name, groups);
  require_a_run(result, name);
  if (!percent) return groups;
  double least_shown = 0;
  for (const RunGroup& group : groups.list) {
    const Estimate rate = estimate_rate(group.rates);
    const char* flaw = result.value("busy_host", Json()) == true ? "was taken on a busy host"
                       : group.was_interrupted                   ? "was interrupted"
                                                                 : "has a single run";
    if (!rate.interval || group.was_interrupted || result.value("busy_host", Json()) == true)
      throw bad_input(
          "{} {}, so --fail_if_slower cannot judge against it; take it again, with --repeats=10",
          name, flaw);
    least_shown = std::max(least_shown, 100 * (1 - rate.interval->low / rate.value));
  }
  if (least_shown > *percent)
    note(
        fmt::format("warning: {} varies so much that a loss of under {:.0f}% may pass; take it "
                    "again with more --repeats",
                    name, least_shown));
  return groups;
}

void require_a_run(const Json& result, const std::string& name) {
  if (result.at("command") == "score") {
    if (result.value("training_score", Json()).is_null())
      throw bad_input("{} holds no score, as a result was wrong; take it again", name);
    for (const char* key : {"training_score_rounds", "inference_score_rounds"}) {
      if (result.value(key, Json()).empty())
        throw bad_input("{} has no {}; take it again", name, key);
    }
    return;
  }
  if (reading(name, [&] { return runs_of(result, name).empty(); }))
    throw bad_input("{} holds no finished run; its rows say why", name);
}

}  // namespace enginebench
