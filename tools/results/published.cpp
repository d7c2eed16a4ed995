#include "tools/results/published.h"

#include <fmt/ranges.h>

#include <set>

#include "core/names.h"
#include "models/zoo/catalog.h"
#include "tools/results/statistics.h"

namespace enginebench {
namespace {

// The build makes a string of published_results.csv, which quotes no field.
constexpr std::string_view kCsv =
#include "published_results.inc"
    ;

Json all_published() {
  const std::vector<std::string_view> lines = split(kCsv, '\n');
  const std::vector<std::string_view> keys = split(lines.front(), ',');
  Json results = Json::array();
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const std::vector<std::string_view> fields = split(line, ',');
    if (fields.size() != keys.size()) continue;
    Json& result = results.emplace_back();
    for (size_t i = 0; i < keys.size(); ++i) {
      const bool is_number =
          keys[i] == "batch_size" || keys[i] == "num_gpus" || keys[i] == "images_per_sec";
      result[std::string(keys[i])] = is_number ? Json::parse(fields[i]) : Json(fields[i]);
    }
    result["year"] = std::stoi(text_of(result["date"]));
  }
  return results;
}

bool agrees(const RunGroup& group, const char* setting, const std::string& value) {
  const auto ours = group.settings.find(setting);
  return ours != group.settings.end() && ours->second == value;
}

// Each is kept, as making a model is slow beside looking at a run.
class DefaultSizes {
 public:
  const std::string& of(const std::string& model) {
    std::string& size = sizes_[model];
    if (!size.empty()) return size;
    const Shape shape = make_model(model).model.input_shape();
    return size = fmt::format("[{},{}]", shape[0], shape[1]);
  }

 private:
  std::map<std::string, std::string> sizes_;
};

}  // namespace

Json published_results(const std::vector<RunGroup>& ours) {
  std::vector<Json> results;
  std::set<std::string> models;
  DefaultSizes default_sizes;
  static const Json all = all_published();
  for (const Json& published : all) {
    const std::string& model = *models.insert(text_of(published["model"])).first;
    Json result;
    for (const RunGroup& group : ours) {
      if (!agrees(group, "model", model)) continue;
      if (result.is_null()) result = published;
      const bool same_work = agrees(group, "precision", text_of(result["precision"])) &&
                             agrees(group, "replicas", text_of(result["num_gpus"])) &&
                             agrees(group, "forward_only", "false") &&
                             (!group.settings.contains("image_size") ||
                              agrees(group, "image_size", default_sizes.of(model)));
      if (!same_work) continue;
      const double ratio =
          estimate_rate(group.rates).value / result["images_per_sec"].get<double>();
      result["ratio"] = std::max(ratio, result.value("ratio", 0.0));
    }
    if (!result.is_null()) results.push_back(std::move(result));
  }
  if (results.empty()) {
    throw bad_input("there are no published results for this model; run one of {}",
                    fmt::join(models, ", "));
  }
  std::ranges::stable_partition(results,
                                [](const Json& result) { return result.contains("ratio"); });
  return results;
}

Table published_table(const Json& published) {
  const Table::Row keys{"model",
                        "gpu",
                        "num_gpus",
                        "precision",
                        "batch_size",
                        "variable_update",
                        "local_parameter_device",
                        "environment",
                        "images_per_sec",
                        "ratio",
                        "year",
                        "source"};
  Table table{{"model", "GPU", "GPUs", "precision", "batch", "variables", "on", "run in",
               "images/sec", "A over it", "year", "source"}};
  for (const Json& result : published) {
    Table::Row& row = table.rows.emplace_back();
    for (const std::string& key : keys) {
      const Json value = result.value(key, Json());
      row.push_back(value.is_number_float() ? format_figure(value) : text_of(value));
    }
  }
  return table;
}

}  // namespace enginebench
