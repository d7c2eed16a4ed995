#include "tools/cli/onnx_summary.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "core/graph/op_traits.h"
#include "models/fine_tuning.h"
#include "models/heads.h"
#include "runtime/data/data_report.h"
#include "runtime/data/data_spec.h"
#include "runtime/files/escaping.h"
#include "runtime/formats/tensor_files.h"
#include "runtime/training/imported/import_source.h"
#include "runtime/training/imported/input_sizes.h"
#include "tools/results/table.h"

namespace enginebench::cli {
namespace {

// An input or output. `shape` is one example's in this run.
Json add_value(const char* role, const std::string& name, Shape shape, const Model& model,
               const std::vector<onnx::ValueInfo>& declared, Table& table) {
  if (shape == Shape{1} && std::ranges::count(model.import_record.scalars, name) > 0) shape.clear();
  const auto found = std::ranges::find(declared, name, &onnx::ValueInfo::name);
  const onnx::ValueInfo info =
      found == declared.end() ? onnx::ValueInfo{name, onnx::DataType::f32} : *found;
  Json json = {{"name", name}, {"type", onnx::name_of(info.type)}, {"shape", shape}};
  std::string in_file;
  if (info.shape && !info.shape->empty()) {
    const std::vector<onnx::Dimension> axes(info.shape->begin() + 1, info.shape->end());
    in_file = describe_axes(axes);
    Json& sizes = json["shape_in_file"] = Json::array();
    for (const onnx::Dimension& axis : axes)
      sizes.push_back(axis.size ? Json(*axis.size) : Json(axis.name));
  }
  table.rows.push_back({role, name, onnx::name_of(info.type), in_file, batch_of(shape)});
  return json;
}

void show_values(const Model& model, const onnx::GraphProto& graph, Json& json, Console& console) {
  Table table{{"", "name", "type", "in the file", "taken as"}};
  for (size_t i = 0; i < model.input_names.size(); ++i)
    json["inputs"].push_back(add_value("input", model.input_names[i], model.given_input_shape(i),
                                       model, graph.inputs, table));
  for (size_t i = 0; i < model.output_names.size(); ++i)
    json["outputs"].push_back(add_value("output", model.output_names[i], model.output_shape(i),
                                        model, graph.outputs, table));
  console.line("\n{}\n", as_text(table));
}

// In lines that start where a field's value does.
void show_list(std::string_view title, const std::vector<std::string>& items, Console& console) {
  constexpr size_t kWidth = 86;
  std::vector<std::string> lines(1);
  for (const std::string& item : items) {
    if (!lines.back().empty()) {
      lines.back() += ",";
      lines.back().size() + item.size() < kWidth ? lines.back() += " " : lines.emplace_back();
    }
    lines.back() += item;
  }
  console.field(title, fmt::format("{}", fmt::join(lines, fmt::format("\n{:13}", ""))));
}

// The most frequent first.
Json show_operations(std::string_view title, const std::map<std::string, int64_t>& counts,
                     Console& console) {
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, int64_t>::second);
  std::vector<std::string> items;
  items.reserve(sorted.size());
  for (const auto& [name, count] : sorted) items.push_back(fmt::format("{} {}", count, name));
  show_list(title, items, console);
  return counts;
}

void show_tensors(const Model& model, Json& json, Console& console) {
  constexpr size_t kMostNamed = 4;
  enum Use { trained, frozen, unscored, statistic, constant };
  constexpr std::array kKeys = {"trained", "frozen", "of_other_outputs", "statistic", "constant"};
  constexpr std::array kTitles = {"Trains", "Frozen", "Not scored", "Statistics", "Constants"};
  const std::vector<bool> is_scored = values_behind(model.graph, {model.graph.outputs()[0]});
  std::array<std::vector<std::string>, kKeys.size()> names;
  std::array<int64_t, kKeys.size()> values{};
  json["tensors"] = Json::array();
  for (const Variable& variable : model.graph.variables()) {
    const Use use = variable.kind == Variable::Kind::constant    ? constant
                    : variable.kind == Variable::Kind::statistic ? statistic
                    : variable.is_frozen                         ? frozen
                    : is_scored[variable.value]                  ? trained
                                                                 : unscored;
    names[use].push_back(variable.name);
    values[use] += variable.type.elements();
    json["tensors"].push_back(
        {{"name", variable.name}, {"shape", stored_shape(variable)}, {"use", kKeys[use]}});
  }
  json["trained_parameters"] = values[trained];
  for (size_t use = 0; use < names.size(); ++use) {
    std::vector<std::string>& items = names[use];
    const int64_t count = std::ssize(items);
    if (count == 0 && use != trained) continue;
    if (items.size() > kMostNamed) items = {items[0], items[1], "...", items.back()};
    items.insert(items.begin(), fmt::format("{} values in {}", with_commas(values[use]),
                                            counted(count, "tensor")));
    show_list(kTitles[use], items, console);
  }
}

}  // namespace

Json show_onnx_model(const ModelSpec& spec, Console& console) {
  const Model& model = spec.model;
  const ImportSource& source = *model.import_source;
  const onnx::Document& document = *source.document;
  Json json = {{"model_checksum", model.import_record.checksum},
               {"opset", document.opset},
               {"producer", escaped(document.producer)}};
  show_values(model, document.graph, json, console);
  console.field(
      "File", fmt::format("opset {}{}{}", document.opset,
                          document.producer.empty() ? "" : ", from ", escaped(document.producer)));
  std::map<std::string, int64_t> in_file;
  for (const onnx::NodeProto& node : document.graph.nodes) ++in_file[node.op_type];
  json["operations_in_file"] = show_operations("Has", in_file, console);
  std::map<std::string, int64_t> imported;
  for (const Node& node : model.graph.nodes()) ++imported[enginebench::describe(node.op)];
  json["operations"] = show_operations("Runs as", imported, console);

  show_tensors(model, json, console);
  const std::vector<std::string> last_layer = last_layer_of(model);
  json["last_layer"] = last_layer;
  show_list("Last layer",
            last_layer.empty()
                ? std::vector<std::string>{"none of its own, so one is added for other classes"}
                : last_layer,
            console);
  const std::string_view loss = enginebench::name_of(spec.recipe.objectives[0].loss.kind);
  json["loss_function"] = loss;
  console.field("Loss", fmt::format("{}, unless the labels or --loss say otherwise", loss));
  json["warnings"] = source.warnings;
  for (const std::string& warning : source.warnings) console.line("\nWarning: {}", warning);
  return json;
}

}  // namespace enginebench::cli
