#include "tools/score/scorecard.h"

#include "tools/results/estimate_json.h"

namespace enginebench::score {
namespace {

const char* mode_of(const Part& part) { return part.trains ? "training" : "inference"; }

}  // namespace

Scorecard::Scorecard(std::vector<Verdict> checks) {
  for (size_t i = 0; i < kParts.size(); ++i) {
    const Verdict& check = parts_.emplace_back(Measured{checks.at(i)}).check;
    if (check.passed()) continue;
    faults_.push_back(fmt::format("in the {} of {}, {} is off by {:.1e}, where {:.0e} is allowed",
                                  mode_of(kParts[i]), kParts[i].model, check.worst_tensor,
                                  check.error, check.tolerance));
  }
}

void Scorecard::add_round(const std::vector<Json>& runs) {
  for (size_t i = 0; i < kParts.size(); ++i) {
    const Json& run = runs.at(i);
    parts_[i].rates.push_back(kParts[i].trains
                                  ? run.at("images_per_sec").get<double>()
                                  : 1e3 / run.at("latency_ms").at("median").get<double>());
    parts_[i].flops = run.at("flops_per_image");
    peak_bytes_ = std::max(peak_bytes_, run.at("peak_memory_bytes").get<int64_t>());
    for (const Json& warning : run.at("warnings"))
      busy_runs_ += warning.at("id") == "cpu_contention" ? 1 : 0;
  }
}

// Each run takes one glance, and on any host some task wakes now and then.
bool Scorecard::met_other_work() const { return 8 * busy_runs_ > rounds() * std::ssize(kParts); }

Json Scorecard::to_json(double ceiling_gflops) const {
  Json json = {
      {"suite_version", kSuiteVersion}, {"verified", faults_.empty()}, {"faults", faults_}};
  const bool has_scores = faults_.empty() && rounds() > 0;
  for (const bool trains : {true, false}) {
    const char* key = trains ? "training_score" : "inference_score";
    json[key] = nullptr;
    if (!has_scores) continue;
    std::vector<double> of_rounds(rounds());
    for (size_t round = 0; round < of_rounds.size(); ++round) {
      std::vector<double> rates;
      for (size_t i = 0; i < kParts.size(); ++i) {
        if (kParts[i].trains == trains) rates.push_back(parts_[i].rates[round]);
      }
      of_rounds[round] = estimate_rate(rates).value;
    }
    put_estimate(json, key, estimate_rate(of_rounds));
    json[fmt::format("{}_rounds", key)] = of_rounds;
  }
  json["repeats"] = rounds();
  for (size_t i = 0; i < kParts.size(); ++i) {
    const Measured& measured = parts_[i];
    Json part = {{"model", kParts[i].model},
                 {"mode", mode_of(kParts[i])},
                 {"batch_size", kParts[i].batch},
                 {"largest_error", measured.check.error},
                 {"tolerance", measured.check.tolerance}};
    if (has_scores) {
      const Estimate rate = estimate_rate(measured.rates);
      const double gflops = rate.value * measured.flops / 1e9;
      put_estimate(part, "images_per_sec", rate);
      part["runs"] = measured.rates;
      if (!kParts[i].trains) part["median_latency_ms"] = 1e3 / rate.value;
      part["gflops"] = gflops;
      if (ceiling_gflops > 0) part["share_of_ceiling"] = gflops / ceiling_gflops;
    }
    json["parts"].push_back(std::move(part));
  }
  json["ceiling_gflops"] = ceiling_gflops;
  json["peak_memory_bytes"] = peak_bytes_;
  return json;
}

Table parts_table(const Json& result) {
  Table table{
      {"work", "model", "batch", "images/sec", "95% interval", "latency ms", "% of ceiling"}};
  for (const Json& part : result.at("parts")) {
    if (!part.contains("images_per_sec")) continue;
    const Estimate rate = estimate_in(part, "images_per_sec");
    table.rows.push_back(
        {text_of(part.at("mode")), text_of(part.at("model")), text_of(part.at("batch_size")),
         format_figure(rate.value), interval_text(rate),
         part.contains("median_latency_ms") ? format_figure(part["median_latency_ms"]) : "",
         part.contains("share_of_ceiling")
             ? fmt::format("{:.0f}", 100 * part["share_of_ceiling"].get<double>())
             : ""});
  }
  return table;
}

std::vector<std::string> score_lines(const Json& result) {
  std::vector<std::string> lines;
  for (const Json& fault : result.at("faults"))
    lines.push_back("No score, as a result is wrong: " + text_of(fault));
  if (result.at("training_score").is_null()) return lines;
  for (const auto& [title, key] : {std::pair("Training score: ", "training_score"),
                                   std::pair("Inference score:", "inference_score")}) {
    const Estimate score = estimate_in(result, key);
    lines.push_back(
        fmt::format("{} {}{}{}", title, format_figure(score.value, 4),
                    score.interval ? " (95% interval " + interval_text(score) + ")" : "",
                    result.value("busy_host", false) ? ", taken on a BUSY host" : ""));
  }
  return lines;
}

}  // namespace enginebench::score
