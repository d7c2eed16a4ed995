#include "tools/cli/data_summary.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

namespace enginebench::cli {

std::vector<std::pair<std::string, std::string>> data_fields(const DataReport& report) {
  constexpr size_t kMostClassesShown = 30;
  std::vector<std::pair<std::string, std::string>> fields;
  constexpr size_t kMostPartsShown = 10;
  int64_t in_other_parts = 0;
  for (const DataReport::PartRead& part : report.parts) {
    if (fields.size() == kMostPartsShown) {
      in_other_parts += part.examples;
      continue;
    }
    const std::string which = part.is_whole ? "" : fmt::format("{} part, ", title_of(part.subset));
    fields.emplace_back(
        "Data", fmt::format("{}{} in {}", which, counted(part.examples, "example"), part.origin));
  }
  if (in_other_parts > 0) fields.emplace_back("Data", counted(in_other_parts, "more example"));
  std::vector<std::string> classes;
  classes.reserve(report.classes.size());
  for (const DataReport::Class& each : report.classes)
    classes.push_back(fmt::format("{} ({})", each.name, each.examples));
  if (classes.empty()) classes = report.class_names;
  if (classes.empty()) return fields;
  const size_t count = classes.size();
  classes.resize(std::min(count, kMostClassesShown));
  fields.emplace_back("Classes", fmt::format("{}{}", fmt::join(classes, ", "),
                                             count > classes.size()
                                                 ? fmt::format(" and {} more, which --json lists",
                                                               count - classes.size())
                                                 : ""));
  return fields;
}

std::string list_of_columns(const TableSchema& table) {
  constexpr size_t kMostShown = 30;
  std::vector<std::string> names;
  for (const TableColumn& column :
       std::span(table.columns).first(std::min(table.columns.size(), kMostShown)))
    names.push_back(column.categories.empty()
                        ? column.name
                        : fmt::format("{} ({})", column.name,
                                      counted(column.width(), "category", "categories")));
  const size_t more = table.columns.size() - names.size();
  return fmt::format("{}{}", fmt::join(names, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

void show_data(const DataReport& report, Console& console) {
  for (const auto& [name, value] : data_fields(report)) console.field(name, value);
}

Json data_json(const DataReport& report) {
  Json data = {{"parts", Json::array()},
               {"classes", Json::array()},
               {"unused_by_kind", report.unused_by_kind()}};
  for (const DataReport::PartRead& part : report.parts)
    data["parts"].push_back({{"subset", part_name(part)}, {"examples", part.examples}});
  for (const DataReport::Class& each : report.classes)
    data["classes"].push_back({{"name", each.name}, {"examples", each.examples}});
  return data;
}

std::string_view part_name(const DataReport::PartRead& part) {
  return part.is_whole ? "all" : name_of(part.subset);
}

}  // namespace enginebench::cli
