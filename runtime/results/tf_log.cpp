#include "runtime/results/tf_log.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/names.h"
#include "models/catalog.h"
#include "runtime/files/json.h"
#include "runtime/files/text.h"

namespace enginebench {
namespace {

// What follows `key`, which may stand behind a logger's or mpirun's prefix.
std::optional<std::string> after(const std::string& line, std::string_view key) {
  const size_t at = line.find(key);
  if (at == std::string::npos || (at > 0 && std::isalpha(static_cast<uint8_t>(line[at - 1])) != 0))
    return std::nullopt;
  const std::string_view value = trimmed(std::string_view(line).substr(at + key.size()));
  return value.empty() ? std::nullopt : std::optional<std::string>(value);
}

std::optional<double> positive_number(const std::string& text) {
  const double number = std::strtod(text.c_str(), nullptr);
  return number > 0 && number < 1e15 ? std::optional(number) : std::nullopt;
}

std::string model_named(const std::string& header_name) {
  // Once, as making a model is slow beside reading a line.
  static const auto names = [] {
    std::map<std::string, std::string> by_header;
    for (const std::string_view name : model_names()) by_header.emplace(name, name);
    for (const std::string_view name : model_names())
      by_header.emplace(make_model(name).header_name, name);
    return by_header;
  }();
  const auto found = names.find(header_name);
  return found == names.end() ? header_name : found->second;
}

void read_header_line(const std::string& line, Json& run) {
  constexpr std::pair<const char*, const char*> kPlain[] = {{"Optimizer:", "optimizer"},
                                                            {"Variables:", "variable_update"},
                                                            {"ISA:", "isa"},
                                                            {"Precision:", "precision"},
                                                            {"Data format:", "data_format"}};
  for (const auto& [title, key] : kPlain) {
    if (const auto value = after(line, title)) run[key] = *value;
  }
  if (const auto value = after(line, "Dataset:"))
    run["synthetic"] = value->find("synthetic") != std::string::npos;
  if (const auto value = after(line, "Mode:"))
    run["forward_only"] = !value->starts_with("training");
  if (const auto value = after(line, "Devices:")) {
    run["device"] = value->find("gpu") != std::string::npos ? "gpu" : "cpu";
    run["replicas"] = std::ranges::count(*value, ',') + 1;
  }
  if (const size_t end = line.find(" per device"); end != std::string::npos && end > 0) {
    const size_t start = line.find_last_not_of("0123456789.", end - 1) + 1;
    if (const auto batch = positive_number(line.substr(start)))
      run["batch_size"] = std::llround(*batch);
  }
}

void read_step_line(const std::string& line, Json& run) {
  const size_t rate = line.find("images/sec:");
  const size_t jitter_end = line.find(')', rate);
  if (jitter_end == std::string::npos || rate == 0) return;
  const size_t step_end = line.find_last_not_of(" \t", rate - 1);
  const auto step = positive_number(line.substr(line.find_last_not_of("0123456789", step_end) + 1));
  const auto loss = positive_number(line.substr(jitter_end + 1));
  if (!step || !loss) return;
  run["loss_steps"].push_back(*step);
  run["losses"].push_back(*loss);
}

}  // namespace

Json parse_tf_log(std::string_view text, const std::string& name) {
  constexpr size_t kMostVersionBytes = 64;  // as every run gets a copy
  constexpr size_t kMostRuns = 100000;
  Json runs = Json::array();
  Json run = Json::object();
  std::string program = "tf_cnn_benchmarks";
  // Under Horovod every rank prints the total, and those are not independent runs.
  bool has_headers = false;
  for (Lines lines(text); const auto next = lines.next();) {
    const std::string line(*next);
    if (const auto version = after(line, "TensorFlow:")) {
      program = version->starts_with("none")
                    ? "enginebench"
                    : "TensorFlow " + version->substr(0, kMostVersionBytes);
    } else if (const auto model = after(line, "Model:")) {
      run = {{"model", model_named(*model)}};
      has_headers = true;
    } else if (const auto total = after(line, "total images/sec:")) {
      const auto rate = positive_number(*total);
      if (!rate || (has_headers && !run.contains("model"))) continue;
      if (runs.size() == kMostRuns)
        throw bad_input("{} holds more than {} runs; split it", name, kMostRuns);
      run["version"] = program;
      run["images_per_sec"] = *rate;
      runs.push_back(std::exchange(run, Json::object()));
    } else {
      read_header_line(line, run);
      read_step_line(line, run);
    }
  }
  return runs;
}

}  // namespace enginebench
