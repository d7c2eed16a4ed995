#include "tools/score/measured_hosts.h"

#include <algorithm>

namespace enginebench::score {
namespace {

// The build makes a string of measured_hosts.json.
constexpr const char* kMeasuredHosts =
#include "measured_hosts.inc"
    ;

}  // namespace

Table standing_of(const Json& result) {
  Table table{{"", "host", "training", "inference", "source"}};
  if (result.at("training_score").is_null()) return table;
  const Json own = {{"host", hardware_of(result)},
                    {"training_score", result["training_score"]},
                    {"inference_score", result.at("inference_score")},
                    {"source", "this run"}};
  std::vector<Json> hosts{own};
  for (const Json& host : Json::parse(kMeasuredHosts)) {
    if (host.at("suite_version") == result.at("suite_version")) hosts.push_back(host);
  }
  std::ranges::stable_sort(hosts, std::greater(),
                           [](const Json& host) { return host["training_score"].get<double>(); });
  for (const Json& host : hosts) {
    table.rows.push_back({host == own ? ">" : " ", text_of(host["host"]),
                          format_figure(host["training_score"]),
                          format_figure(host["inference_score"]), text_of(host["source"])});
  }
  return table;
}

}  // namespace enginebench::score
