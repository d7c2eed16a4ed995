#include "tools/report/fleet.h"

#include <cmath>
#include <ctime>

#include "core/median.h"
#include "tools/results/estimate_json.h"

namespace enginebench::report {
namespace {

// Less is within what one sound host varies by.
constexpr double kLeastOddRatio = 1.1;

std::optional<double> day_of(const Json& result) {
  std::tm time{};
  if (strptime(text_of(result.value("date", Json())).c_str(), "%Y-%m-%dT%H:%M:%S", &time) ==
      nullptr)
    return std::nullopt;
  return static_cast<double>(timegm(&time)) / 86400;
}

std::string trouble_in(const Json& result) {
  for (const char* key : {"findings", "warnings"}) {
    for (const Json& finding : result.value(key, Json::array())) {
      if (finding.at("severity") != "info") return text_of(finding.at("evidence"));
    }
  }
  if (result.value("busy_host", false)) return "the host was busy";
  return result.value("interrupted", false) ? "the run was interrupted" : "";
}

std::string work_of(const Json& run) {
  std::string work = fmt::format(
      "{} {} at batch {}", run.value("forward_only", false) ? "Inference of" : "Training of",
      text_of(run.at("model")), text_of(run.value("batch_size", Json())));
  if (run.contains("image_size"))
    work +=
        fmt::format(", {}x{}", text_of(run["image_size"].at(0)), text_of(run["image_size"].at(1)));
  for (const char* key : {"sequence_length", "model_checksum", "frozen_tensors", "parameters",
                          "optimizer", "dropout", "distortions"}) {
    if (run.contains(key) && run[key] != false && run[key] != 0)
      work += fmt::format(", {} {}", key, text_of(run[key]));
  }
  return work + (run.value("synthetic", true) ? "" : ", on real data") + ", in images/sec";
}

// Whether it is further from the others' median than their own spread explains.
bool stands_out(double value, const std::vector<double>& values) {
  constexpr double kDeviations = 3 * 1.4826;  // the factor makes a median deviation a standard one
  const double usual = median(values);
  std::vector<double> deviations;
  deviations.reserve(values.size());
  for (const double each : values) deviations.push_back(std::abs(std::log(each / usual)));
  return std::abs(std::log(value / usual)) >
         std::max(std::log(kLeastOddRatio), kDeviations * median(deviations));
}

void mark_if_odd(Reading& reading, const std::vector<double>& values, const std::string& others) {
  const double value = reading.estimate.value;
  const double usual = median(values);
  const auto& interval = reading.estimate.interval;
  if (!stands_out(value, values) || (interval && interval->low <= usual && usual <= interval->high))
    return;
  reading.oddity +=
      fmt::format("{}{:.0f}% {} than {}", reading.oddity.empty() ? "" : ", and ",
                  100 * std::abs(value / usual - 1), value < usual ? "slower" : "faster", others);
  reading.is_slow |= value < usual;
}

}  // namespace

void add_readings(const Json& result, const std::string& file_stem, Readings& readings) {
  const auto add = [&](const std::string& measure, const char* key) {
    if (result.value(key, Json()).is_null() || !(result[key].get<double>() > 0)) return;
    const Json host = result.value("host", Json::object());
    const std::string label = text_of(result.value("label", Json()));
    const std::string hardware = result.contains("gpu") ? text_of(result["gpu"].at("name"))
                                                        : text_of(host.value("cpu", Json())) +
                                                              text_of(host.value("cores", Json()));
    Reading reading{label.empty() ? file_stem : label,
                    fmt::format("{} {} {}", hardware, text_of(result.value("precision", Json())),
                                text_of(result.value("replicas", Json()))),
                    hardware_of(result),
                    day_of(result),
                    estimate_in(result, key),
                    trouble_in(result)};
    std::vector<Reading>& list = readings[measure];
    list.insert(std::ranges::upper_bound(list, reading.day, {}, &Reading::day), std::move(reading));
  };
  if (result.at("command") == "bench") add(work_of(result), "images_per_sec");
  if (result.at("command") != "score") return;
  const std::string suite = ", suite " + text_of(result.at("suite_version"));
  add("Score for training" + suite, "training_score");
  add("Score for inference" + suite, "inference_score");
}

std::vector<const Reading*> latest_readings(const std::vector<Reading>& readings) {
  std::map<std::pair<std::string, std::string>, const Reading*> by_host;
  for (const Reading& reading : readings) by_host[{reading.name, reading.hardware}] = &reading;
  std::vector<const Reading*> latest;
  latest.reserve(by_host.size());
  for (const auto& [host, reading] : by_host) latest.push_back(reading);
  std::ranges::stable_sort(latest, std::greater(),
                           [](const Reading* reading) { return reading->estimate.value; });
  return latest;
}

void mark_oddities(std::vector<Reading>& readings) {
  constexpr size_t kSmallestFleet = 3;
  const std::vector<const Reading*> latest = latest_readings(readings);
  std::map<std::string, std::vector<double>> fleets;
  for (const Reading* reading : latest)
    fleets[reading->hardware].push_back(reading->estimate.value);
  for (const Reading* each : latest) {
    Reading& reading = readings[each - readings.data()];
    if (const std::vector<double>& fleet = fleets[reading.hardware]; fleet.size() >= kSmallestFleet)
      mark_if_odd(reading, fleet,
                  fmt::format("the median of {} with the same hardware", fleet.size()));
    std::vector<double> earlier;
    for (const Reading& other : readings) {
      if (&other != each && other.name == reading.name && other.hardware == reading.hardware)
        earlier.push_back(other.estimate.value);
    }
    if (!earlier.empty()) mark_if_odd(reading, earlier, "it was before");
  }
}

}  // namespace enginebench::report
