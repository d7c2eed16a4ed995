#include "runtime/data/tables/schema.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.h"
#include "runtime/files/escaping.h"

namespace enginebench {
namespace {

constexpr size_t kMostCategories = 1000;

// What `read(sheet, column)` gives for the column of that name, for one sheet after another.
template <typename Read>
auto whole_column(const std::vector<Sheet>& sheets, const std::string& name, Read read) {
  std::invoke_result_t<Read, const Sheet&, size_t> all;
  for (const Sheet& sheet : sheets)
    std::ranges::move(std::invoke(read, sheet, sheet.column_named(name)), std::back_inserter(all));
  return all;
}

std::vector<std::string_view> cells_of(const Sheet& sheet, size_t column) {
  std::vector<std::string_view> cells(sheet.row_count());
  for (size_t row = 0; row < cells.size(); ++row) cells[row] = sheet.cell(row, column);
  return cells;
}

template <typename T>
std::vector<T> only(const std::vector<T>& all, const std::vector<int64_t>& rows) {
  std::vector<T> chosen;
  chosen.reserve(rows.size());
  for (const int64_t row : rows) chosen.push_back(all[row]);
  return chosen;
}

Scaling scaling_of(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  const double count = std::max(static_cast<double>(values.size()), 1.0);
  double mean = 0;
  for (const double value : values) mean += value / count;
  double variance = 0;
  for (const double value : values) variance += (value - mean) * (value - mean) / count;
  const double deviation = std::sqrt(variance);
  return {mean, deviation > 1e-12 * std::abs(mean) ? deviation : 1};
}

// Each in the spelling in which it first appears, sorted.
template <typename Text>
std::vector<std::string> distinct_names(const std::vector<Text>& cells) {
  std::map<std::string, std::string_view> by_plain_spelling;
  for (const std::string_view cell : cells) {
    if (!is_missing(cell)) by_plain_spelling.emplace(plain_spelling(cell), cell);
  }
  std::vector<std::string> names;
  names.reserve(by_plain_spelling.size());
  for (const auto& [plain, name] : by_plain_spelling) names.push_back(escaped(name));
  return names;
}

// Among values that are common, one that stands alone is most likely another spelling.
void warn_of_lone_values(const std::string& column, const std::vector<std::string_view>& cells,
                         DataReport& report) {
  constexpr size_t kCommon = 4;
  std::map<std::string, std::pair<std::string_view, int64_t>> counts;
  for (const std::string_view cell : cells) {
    if (!is_missing(cell)) ++counts.try_emplace(plain_spelling(cell), cell, 0).first->second.second;
  }
  for (const auto& [plain, value] : counts) {
    if (value.second == 1 && cells.size() >= kCommon * counts.size())
      report.warn(fmt::format("a value of {} occurs only once; check its spelling", column),
                  std::string(value.first));
  }
}

// Empty if the column is of use.
std::string_view why_useless(const TableColumn& column, bool holds_numbers, size_t rows) {
  constexpr std::string_view kCounters[] = {"id", "index", "unnamed:0"};
  if (std::ranges::count(kCounters, plain_spelling(column.name)) > 0)
    return "column that numbers the rows";
  if (holds_numbers) return "";
  if (column.categories.empty()) return "empty column";
  if (column.categories.size() > std::min(kMostCategories, std::max<size_t>(rows / 2, 2)))
    return "column of text that seldom repeats, such as names or dates";
  return "";
}

std::vector<TableColumn> learn_columns(const std::vector<Sheet>& sheets,
                                       const TableOptions& options,
                                       const std::vector<int64_t>& rows, DataReport& report) {
  const Sheet& first = sheets.front();
  std::set<size_t> left_out{first.column_named(options.target.value())};
  for (const std::string& name : options.ignored_columns) left_out.insert(first.column_named(name));
  std::vector<TableColumn> columns;
  for (size_t index = 0; index < first.names().size(); ++index) {
    TableColumn column{first.names()[index]};
    if (left_out.contains(index)) continue;
    if (column.name.empty()) {
      if (!distinct_names(cells_of(first, index)).empty())
        report.leave_out("column without a name", fmt::format("number {}", index + 1));
      continue;
    }
    const bool holds_numbers = first.holds_numbers(index);
    if (!holds_numbers)
      column.categories = distinct_names(only(whole_column(sheets, column.name, cells_of), rows));
    if (const auto reason = why_useless(column, holds_numbers, rows.size()); !reason.empty()) {
      report.leave_out(std::string(reason), column.name);
      continue;
    }
    if (holds_numbers) {
      const std::vector<double> values =
          only(whole_column(sheets, column.name, &Sheet::numbers), rows);
      column.scaling = scaling_of(values);
      column.lowest = column.highest = column.scaling.mean;
      for (const double value : values) {
        column.lowest = std::fmin(column.lowest, value);
        column.highest = std::fmax(column.highest, value);
      }
    } else {
      warn_of_lone_values(column.name, whole_column(sheets, column.name, cells_of), report);
    }
    columns.push_back(std::move(column));
  }
  if (columns.empty())
    throw bad_input("{} has no column to learn from beside its target; add numbers or categories{}",
                    first.path(), report.take_news_as_lines());
  return columns;
}

// A few whole numbers that repeat are the numbers of classes.
bool look_like_classes(const std::vector<double>& values) {
  const std::set<double> distinct(values.begin(), values.end());
  return distinct.size() <= std::min<size_t>(kMostNumberedClasses, values.size() / 2) &&
         std::ranges::all_of(distinct, [](double value) { return value == std::floor(value); });
}

void learn_target(const std::vector<Sheet>& sheets, const TableOptions& options,
                  const std::vector<int64_t>& rows, DataOutline& outline, DataReport& report) {
  const Sheet& first = sheets.front();
  const std::string& name = outline.table.value().target;
  if (!options.class_names.empty()) {
    for (const std::string& each : options.class_names)
      outline.class_names.push_back(escaped(each));
    return;
  }
  const size_t column = first.column_named(name);
  const bool holds_numbers =
      options.classifies == true ? first.holds_only_numbers(column) : first.holds_numbers(column);
  if (holds_numbers || options.classifies == false) {
    const std::vector<double> values = whole_column(sheets, name, &Sheet::numbers);
    if (!options.classifies.value_or(look_like_classes(values))) {
      outline.labels_are_measures = true;
      outline.target_scaling = scaling_of(only(values, rows));
      return;
    }
    if (!options.classifies)
      report.remark(
          fmt::format("{} has only a few whole numbers, so they are classes; --num_classes=1 "
                      "learns it as a number",
                      name));
  }
  if (!holds_numbers) warn_of_lone_values(name, whole_column(sheets, name, cells_of), report);
  std::vector<std::string>& names = outline.class_names;
  names = distinct_names(whole_column(sheets, name, classes_of_rows));
  if (holds_numbers)
    std::ranges::sort(names, {},
                      [](const std::string& text) { return number_in(text, DecimalMark::point); });
}

}  // namespace

std::vector<std::string> classes_of_rows(const Sheet& sheet, size_t column) {
  std::vector<std::string> names;
  if (sheet.holds_only_numbers(column)) {
    for (const double value : sheet.numbers(column)) names.push_back(fmt::format("{}", value));
  } else {
    for (const std::string_view cell : cells_of(sheet, column)) names.emplace_back(cell);
  }
  return names;
}

DataOutline learn_schema(const std::vector<Sheet>& sheets, const TableOptions& options,
                         const TrainingRows& training_rows, DataReport& report) {
  int64_t count = 0;
  for (const Sheet& sheet : sheets) count += static_cast<int64_t>(sheet.row_count());
  const std::vector<int64_t> rows = training_rows(count);
  const Sheet& first = sheets.front();
  const TableSchema schema{learn_columns(sheets, options, rows, report),
                           first.names()[first.column_named(options.target.value())],
                           options.decimal_mark};
  DataOutline outline{.kind = DataKind::table, .example = {schema.width()}, .table = schema};
  learn_target(sheets, options, rows, outline, report);
  const size_t classes = outline.class_names.size();
  outline.classes = static_cast<int64_t>(classes);
  if (!outline.labels_are_measures && (classes < 2 || classes > kMostCategories))
    throw bad_input("{} in {} has {}, and a classifier takes 2 to {}; check --target",
                    schema.target, first.path(), counted(outline.classes, "different value"),
                    kMostCategories);
  return outline;
}

}  // namespace enginebench
