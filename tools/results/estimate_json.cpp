#include "tools/results/estimate_json.h"

#include <nlohmann/json.hpp>

#include "tools/results/table.h"

namespace enginebench {

void put_estimate(Json& json, const std::string& key, const Estimate& estimate) {
  json[key] = estimate.value;
  if (!estimate.interval) return;
  json[key + "_low"] = estimate.interval->low;
  json[key + "_high"] = estimate.interval->high;
}

Estimate estimate_in(const Json& json, const std::string& key) {
  Estimate estimate{json.at(key).get<double>()};
  if (!json.value(key + "_low", Json()).is_null())
    estimate.interval = {json[key + "_low"].get<double>(), json.at(key + "_high").get<double>()};
  return estimate;
}

std::string interval_text(const Estimate& estimate) {
  if (!estimate.interval) return "";
  return format_figure(estimate.interval->low) + " to " + format_figure(estimate.interval->high);
}

}  // namespace enginebench
