#include "tools/report/sections.h"

#include "tools/doctor/facts_json.h"
#include "tools/doctor/tables.h"
#include "tools/report/charts.h"
#include "tools/report/html.h"
#include "tools/report/plot.h"
#include "tools/report/roofline.h"
#include "tools/report/training.h"
#include "tools/results/comparison.h"
#include "tools/results/estimate_json.h"
#include "tools/results/latencies.h"
#include "tools/results/published.h"
#include "tools/results/sweep.h"
#include "tools/score/measured_hosts.h"
#include "tools/score/scorecard.h"

namespace enginebench::report {
namespace {

Series numbered(const std::string& name, const Json& values, double factor,
                const Json& places = {}) {
  Series series{name};
  for (size_t i = 0; i < values.size(); ++i) {
    if (values.at(i).is_null()) continue;
    series.points.emplace_back(
        places.is_null() ? static_cast<double>(i + 1) : places.at(i).get<double>(),
        factor * values.at(i).get<double>());
  }
  return series;
}

std::string findings_html(const Json& findings) {
  std::string html;
  for (const Json& finding : findings) {
    const std::string severity = text_of(finding.at("severity"));
    html += fmt::format("<div class=\"finding {}\">",
                        severity == "problem" || severity == "warning" ? severity : "");
    html += element("b", fmt::format("{}: {}", severity, text_of(finding.at("id"))));
    html += element("p", text_of(finding.at("evidence")));
    if (finding.contains("cost")) html += element("p", "Cost: " + text_of(finding["cost"]), "soft");
    html += element("p", "To do: " + text_of(finding.at("advice"))) + "</div>\n";
  }
  return html;
}

std::string sentences_html(const Json& sentences) {
  std::string html;
  for (const Json& sentence : sentences) html += element("p", text_of(sentence));
  return html;
}

std::string latency_html(const Json& run) {
  if (!run.contains("latency_ms")) return "";
  return element("p", "Latency: " + describe_latency(latency_from_json(run["latency_ms"])));
}

std::string bench_html(const Json& run) {
  const Estimate rate = estimate_in(run, "images_per_sec");
  return element("p", fmt::format("{} images/sec, {}", format_figure(rate.value),
                                  rate.interval ? "with a 95% interval of " + interval_text(rate)
                                                : "from one run")) +
         latency_html(run) +
         plot_html({"Step times, in ms",
                    "step",
                    {numbered("", run.value("step_seconds", Json::array()), 1e3)}}) +
         plot_html({"Loss",
                    "step",
                    {numbered("", run.value("losses", Json::array()), 1,
                              run.value("loss_steps", Json()))}});
}

std::string classes_html(const Json& result) {
  const Json classes = result.value("per_class", Json::array());
  if (classes.empty()) return "";
  std::vector<std::string> names;
  for (const Json& each : classes) names.push_back(text_of(each.at("name")));
  const auto counts = result.value("confusion_matrix", std::vector<std::vector<double>>());
  const bool is_whole =
      counts.size() == names.size() &&
      std::ranges::all_of(counts, [&](const auto& row) { return row.size() == names.size(); });
  return (is_whole ? confusion_chart(names, counts) : "") + table_html(table_of(classes));
}

// A chart for each model, as their rates lie far apart.
std::string sweep_html(const Json& rows) {
  std::map<std::string, std::vector<Bar>> charts;
  for (const Json& row : rows) {
    if (!row.contains("images_per_sec")) continue;
    std::string label;
    for (const auto& flag : row.at("flags").items()) {
      if (flag.key() != "model") label += fmt::format(" {}={}", flag.key(), text_of(flag.value()));
    }
    charts[text_of(row.at("model"))].push_back({label, estimate_in(row, "images_per_sec")});
  }
  std::string html;
  for (const auto& [model, bars] : charts)
    html += bar_chart(model + ": images/sec, with 95% intervals", bars);
  return html + table_html(sweep_table(rows));
}

std::string compare_html(const Json& result) {
  const Json& comparisons = result.at("comparisons");
  std::vector<Bar> bars;
  for (const Json& each : comparisons) {
    Bar& bar = bars.emplace_back(Bar{text_of(each.at("label")), {each.at("ratio").get<double>()}});
    if (!each.at("ci_low").is_null())
      bar.estimate.interval = {each["ci_low"].get<double>(), each.at("ci_high").get<double>()};
  }
  std::string remarks;
  for (const char* key : {"mismatches", "unmatched", "notes"})
    remarks += sentences_html(result.value(key, Json::array()));
  return remarks + bar_chart("B's speed over A's, with 95% intervals", bars, 1) +
         table_html(comparison_table(comparisons)) + table_html(latency_table(comparisons)) +
         table_html(difference_table(comparisons)) +
         table_html(published_table(result.value("published", Json::array())));
}

std::string doctor_html(const Json& result) {
  std::string html =
      element("p", text_of(result.at("verdict"))) + findings_html(result.at("findings"));
  if (result.value("facts", Json::object()).contains("python"))
    html += table_html(doctor::framework_table(doctor::facts_from_json(result["facts"])));
  if (result.contains("against")) {
    html += element("h3", "Against the other host");
    html += sentences_html(result["against"].at("explanation"));
    html += table_html(doctor::contrast_table(result["against"].at("measurements")));
  }
  return html +
         folded("Measurements", table_html(doctor::measurement_table(result.at("measurements"))));
}

std::string score_html(const Json& result) {
  std::string html;
  for (const std::string& line : score::score_lines(result)) html += element("p", line, "score");
  return html + table_html(score::parts_table(result)) +
         element("p", text_of(result.at("verdict"))) + findings_html(result.at("findings")) +
         (result.contains("comparisons") ? compare_html(result) : "") +
         folded("Among the measured hosts", table_html(score::standing_of(result)));
}

std::string own_part(const Json& result) {
  const Json& command = result.at("command");
  if (command == "bench") return sentences_html(remarks_on(result)) + bench_html(result);
  if (command == "train") return training_html(result);
  if (command == "score") return score_html(result);
  if (command == "sweep") return sweep_html(result.at("rows"));
  if (command == "compare") return compare_html(result);
  if (command == "doctor") return doctor_html(result);
  if (command == "verify") return table_html(table_of(result.at("groups")));
  if (command == "models") return table_html(table_of(result.at("models")));
  std::string html;
  if (command == "log") {
    html = sentences_html(remarks_on(result));
    for (const Json& run : result.at("runs"))
      html += element("h3", text_of(run.value("model", Json()))) + bench_html(run);
    return html;
  }
  for (const char* key : {"examples", "loss", "accuracy", "perplexity", "rms_error", "bytes"}) {
    if (result.contains(key))
      html += element("p", fmt::format("{}: {}", key, text_of(result[key])));
  }
  return html + classes_html(result) + pilot_html(result);
}

std::string settings_html(const Json& result) {
  Table table{{"key", "value"}};
  const Json host = result.value("host", Json::object());
  for (const auto& member : result.items()) {
    if (member.value().is_primitive())
      table.rows.push_back({member.key(), text_of(member.value())});
  }
  for (const auto& member : host.items())
    table.rows.push_back({"host." + member.key(), text_of(member.value())});
  return folded("Settings and host", table_html(table));
}

}  // namespace

std::string subtitle_of(const Json& result) {
  std::string text = text_of(result.at("command"));
  for (const char* key : {"label", "date", "model", "device", "isa", "precision"}) {
    if (result.contains(key)) text += ", " + text_of(result[key]);
  }
  if (result.contains("batch_size")) text += ", batch " + text_of(result["batch_size"]);
  if (result.contains("gpu")) return text + ", on " + text_of(result["gpu"].at("name"));
  // Its host only read the files.
  if (!result.contains("host") || result["command"] == "compare") return text;
  return fmt::format("{}, on {} with {} cores", text, text_of(result["host"].at("cpu")),
                     text_of(result["host"].at("cores")));
}

std::string section_html(const Json& result) {
  return findings_html(result.value("warnings", Json::array())) + own_part(result) +
         profile_html(result) + settings_html(result);
}

}  // namespace enginebench::report
