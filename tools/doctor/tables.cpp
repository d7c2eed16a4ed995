#include "tools/doctor/tables.h"

namespace enginebench::doctor {

Json findings_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"id", finding.id},
                    {"severity", kSeverityNames[static_cast<size_t>(finding.severity)]},
                    {"evidence", without_folders(finding.evidence)},
                    {"cost", finding.cost},
                    {"slowdown", finding.slowdown > 0 ? Json(finding.slowdown) : Json()},
                    {"advice", without_folders(finding.advice)}});
  }
  return list;
}

std::string findings_text(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("\n\n{} [{}]: {}\n  cost:  {}\n  to do: {}",
                        kSeverityNames[static_cast<size_t>(finding.severity)], finding.id,
                        finding.evidence, finding.cost, finding.advice);
  }
  return text;
}

Json measurements_json(const Facts& facts) {
  Json list = Json::array();
  for (const Measurement& each : list_measurements(facts)) {
    list.push_back({{"name", each.name}, {"value", each.value}, {"unit", each.unit}});
    if (each.share_of_ceiling > 0) list.back()["share_of_ceiling"] = each.share_of_ceiling;
  }
  return list;
}

Table measurement_table(const Json& measurements) {
  Table table{{"measurement", "value", ""}};
  for (const Json& each : measurements) {
    std::string unit = text_of(each.at("unit"));
    if (each.contains("share_of_ceiling"))
      unit += fmt::format(", {:.0f}% of the ceiling", 100 * each["share_of_ceiling"].get<double>());
    table.rows.push_back({text_of(each.at("name")), format_figure(each.at("value")), unit});
  }
  return table;
}

Table framework_table(const Facts& facts) {
  Table table{{"framework", "version", "sees a GPU", "instructions", "threads", "MNIST images/sec",
               "ours", "on"}};
  for (const FrameworkFacts& each : facts.python.frameworks) {
    const double ours = our_rate_beside(facts, each);
    table.rows.push_back({each.name, each.version,
                          each.threads == 0  ? ""
                          : each.gpu.empty() ? "no"
                                             : each.gpu,
                          each.isa, each.threads > 0 ? std::to_string(each.threads) : "",
                          each.images_per_sec > 0 ? format_figure(each.images_per_sec) : "",
                          ours > 0 ? format_figure(ours) : "", each.trains_on_gpu ? "GPU" : "CPU"});
  }
  return table;
}

Table peer_access_table(const GpuFacts& gpu) {
  Table table{{"peer access"}};
  for (size_t from = 0; from < gpu.peer_access.size(); ++from) {
    table.header.push_back(fmt::format("GPU {}", from));
    Table::Row& row = table.rows.emplace_back(1, table.header.back());
    for (size_t to = 0; to < gpu.peer_access.size(); ++to)
      row.emplace_back(from == to ? "-" : gpu.peer_access[from][to] ? "yes" : "no");
  }
  return table;
}

Json contrast_json(const Contrast& contrast) {
  Json list = Json::array();
  for (const Contrast::Row& row : contrast.rows) {
    list.push_back({{"name", row.here.name},
                    {"here", row.here.value},
                    {"there", row.there},
                    {"unit", row.here.unit},
                    {"speed_ratio", row.speed_ratio}});
  }
  return {{"cause", contrast.cause}, {"explanation", contrast.explanation}, {"measurements", list}};
}

Table contrast_table(const Json& measurements) {
  Table table{{"measurement", "here", "there", "speed here", ""}};
  for (const Json& each : measurements) {
    table.rows.push_back(
        {text_of(each.at("name")), format_figure(each.at("here")), format_figure(each.at("there")),
         fmt::format("{:.2f}", each.at("speed_ratio").get<double>()), text_of(each.at("unit"))});
  }
  return table;
}

}  // namespace enginebench::doctor
