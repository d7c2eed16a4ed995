#include "tools/results/latencies.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/median.h"
#include "tools/results/table.h"

namespace enginebench {

Json latency_json(const Latency& latency) {
  const auto milliseconds = [](std::optional<double> seconds) {
    return seconds ? Json(1e3 * *seconds) : Json();
  };
  return {{"median", milliseconds(latency.median)},
          {"p90", milliseconds(latency.p90)},
          {"p99", milliseconds(latency.p99)}};
}

Latency latency_from_json(const Json& json) {
  const auto seconds = [&](const char* key) { return json.at(key).get<double>() / 1e3; };
  Latency latency{seconds("median")};
  if (!json.at("p90").is_null()) latency.p90 = seconds("p90");
  if (!json.at("p99").is_null()) latency.p99 = seconds("p99");
  return latency;
}

Latency typical_latency(std::span<const Latency> runs) {
  const auto typical = [&](auto figure) -> std::optional<double> {
    std::vector<double> values;
    values.reserve(runs.size());
    for (const Latency& run : runs) {
      const std::optional<double> value = run.*figure;
      if (!value) return std::nullopt;
      values.push_back(*value);
    }
    return median(values);
  };
  return {typical(&Latency::median).value_or(0), typical(&Latency::p90), typical(&Latency::p99)};
}

std::string describe_latency(const Latency& latency) {
  const auto figure = [](double seconds) { return format_figure(1e3 * seconds) + " ms"; };
  const std::string text = "median " + figure(latency.median);
  if (!latency.p90)
    return fmt::format("{}; p90 needs {} steps, and p99 {}", text, Latency::kStepsForP90,
                       Latency::kStepsForP99);
  return fmt::format("{}, p90 {}{}", text, figure(*latency.p90),
                     latency.p99 ? ", p99 " + figure(*latency.p99)
                                 : fmt::format("; p99 needs {} steps", Latency::kStepsForP99));
}

}  // namespace enginebench
