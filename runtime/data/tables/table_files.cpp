#include "runtime/data/tables/table_files.h"

#include <cmath>
#include <cstring>

#include "core/error.h"
#include "runtime/files/escaping.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

SheetHints hints_of(const DataRequest& request) {
  SheetHints hints{request.table.decimal_mark, {}, request.table.ignored_columns};
  const std::optional<TableSchema>& schema = request.model.preprocessing.table;
  if (!schema) return hints;
  hints.usual_mark = schema->decimal_mark;
  hints.used_columns = {schema->target};
  hints.categories = request.model.classes.names;
  for (const TableColumn& column : schema->columns) {
    hints.used_columns.push_back(column.name);
    hints.categories.insert(hints.categories.end(), column.categories.begin(),
                            column.categories.end());
  }
  return hints;
}

// A trained model has settled how its table is read.
void require_same_reading(const TableSchema& schema, const DataRequest& request) {
  const TableOptions& options = request.table;
  if (options.target && plain_spelling(*options.target) != plain_spelling(schema.target))
    throw bad_input("the checkpoint predicts {}; leave out --target, or train a new model",
                    schema.target);
  const DataSpec& model = request.model;
  if (model.heads.empty()) return;
  if (model.heads[0].has_classes() ? model.classes.names.empty()
                                   : !model.heads[0].scaling || options.classifies == true)
    throw bad_input(
        "the checkpoint has settled whether {} is a class or a number; leave out --num_classes, or "
        "train a new model",
        schema.target);
  for (const TableColumn& column : schema.columns) {
    if (std::ranges::count(options.ignored_columns, plain_spelling(column.name), plain_spelling) >
        0)
      throw bad_input(
          "the checkpoint has learnt from {}; leave out --ignore_columns, or train a new model",
          column.name);
  }
}

Sheet open_sheet(const fs::path& path, const std::string& known_column, bool is_target,
                 const DataRequest& request, DataReport& report) {
  Sheet sheet(path, known_column, hints_of(request), request.budget, report);
  const size_t column = sheet.column_named(known_column);
  if (is_target) sheet.drop_rows_without(column, report);
  if (sheet.row_count() == 0)
    throw bad_input("{} has no {} below its header; add some", sheet.path(),
                    is_target ? "rows with a " + known_column : "rows");
  return sheet;
}

// By their plain spelling.
std::map<std::string, size_t> places_of(const std::vector<std::string>& names) {
  std::map<std::string, size_t> places;
  for (size_t i = 0; i < names.size(); ++i) places.emplace(plain_spelling(names[i]), i);
  return places;
}

// Writes a column's values for each row, `stride` apart, over zeros.
void encode_column(const Sheet& sheet, const TableColumn& column, float* to, int64_t stride,
                   DataReport& report) {
  const size_t index = sheet.column_named(column.name);
  if (column.categories.empty()) {
    const std::vector<double> values = sheet.numbers(index);
    const double margin = (column.highest - column.lowest) / 2;
    for (size_t row = 0; row < values.size(); ++row) {
      if (margin > 0 &&
          (values[row] < column.lowest - margin || values[row] > column.highest + margin))
        report.warn(fmt::format("{} is far outside the {:g} to {:g} of training", column.name,
                                column.lowest, column.highest),
                    sheet.place(row));
      if (std::isnan(values[row])) {
        report.remark(fmt::format("a missing value of {} counts as the mean", column.name),
                      sheet.place(row));
      } else {
        to[row * stride] =
            static_cast<float>((values[row] - column.scaling.mean) / column.scaling.deviation);
      }
    }
    return;
  }
  const auto places = places_of(column.categories);
  for (size_t row = 0; row < sheet.row_count(); ++row) {
    const std::string_view cell = sheet.cell(row, index);
    if (const auto place = places.find(plain_spelling(cell)); place != places.end()) {
      to[row * stride + place->second] = 1;
    } else if (!is_missing(cell)) {
      report.remark(
          fmt::format("a value of {} that training has not seen counts as missing", column.name),
          fmt::format("{} on {}", cell, sheet.place(row)));
    }
  }
}

std::vector<double> targets_of(const Sheet& sheet, const DataRequest& request) {
  const DataSpec& model = request.model;
  const std::vector<std::string>& listed = request.table.class_names;
  const size_t column = sheet.column_named(model.preprocessing.table.value().target);
  if (!model.heads[0].has_classes()) {
    if (listed.empty()) return sheet.numbers(column);
    throw bad_input("{} learns numbers, and the labels are text or categories; make them numbers",
                    model.name);
  }
  std::vector<std::string> names = classes_of_rows(sheet, column);
  std::map<std::string, size_t> exact;
  for (size_t i = 0; i < model.classes.names.size(); ++i) exact.emplace(model.classes.names[i], i);
  const auto places = places_of(model.classes.names);
  std::vector<double> labels;
  for (size_t row = 0; row < names.size(); ++row) {
    if (!listed.empty()) names[row] = listed.at(std::stoul(names[row]));
    const auto same = exact.find(escaped(listed.empty() ? sheet.cell(row, column) : names[row]));
    const auto alike = places.find(plain_spelling(names[row]));
    if (same == exact.end() && alike == places.end())
      throw bad_input(
          "{} has a value of {} that is none of the model's classes; mend or remove that row",
          sheet.place(row), sheet.names()[column]);
    labels.push_back(static_cast<double>(same != exact.end() ? same->second : alike->second));
  }
  return labels;
}

// Every column with a name is an input, as it is.
DataOutline outline_of_numbers(const Sheet& sheet, const DataRequest& request) {
  TableSchema schema{{}, "", request.table.decimal_mark};
  for (const std::string& name : sheet.names()) {
    if (name.empty()) {
      request.report->leave_out("column without a name", sheet.path());
    } else {
      schema.columns.push_back({name});
    }
  }
  return {.kind = DataKind::table, .example = {schema.width()}, .table = schema};
}

Part part_of_table(const fs::path& path, std::vector<FileId> files) {
  return {.origin = path.string(), .size = "a table", .files = std::move(files), .table = path};
}

}  // namespace

Findings find_tables(const Folder& top) {
  Findings found;
  const bool is_alone = std::ranges::count_if(top.files, has_csv_name) == 1;
  for (const std::string& name : top.files) {
    const std::optional<Subset> subset = is_alone ? Subset::train : subset_named(name);
    if (!has_csv_name(name) || !subset) continue;
    const auto [part, is_new] =
        found.parts.emplace(*subset, part_of_table(top.path / name, {&name}));
    if (!is_new)
      throw bad_input("{} and {} are both named as the {} part; name the file that you want",
                      part->second.origin, name, title_of(*subset));
  }
  return found;
}

Findings find_table_in_file(const fs::path& path) {
  return {{{Subset::train, part_of_table(path, {})}}};
}

DataOutline outline_of_tables(const std::vector<fs::path>& paths, const DataRequest& request,
                              bool with_targets, const TrainingRows& training_rows) {
  const std::optional<std::string>& target = request.table.target;
  if (const auto& schema = request.model.preprocessing.table) {
    require_same_reading(*schema, request);
    return {.kind = DataKind::table};
  }
  DataReport unheard;  // reading the rows will tell of them
  if (!target) {
    const Sheet sheet(paths.front(), "", {}, request.budget, unheard);
    if (request.model.is_imported && !with_targets) return outline_of_numbers(sheet, request);
    throw bad_input("{} is a table; train with --target=COLUMN to say what to predict: {}",
                    sheet.path(), sheet.list_of_columns());
  }
  std::vector<Sheet> sheets;
  sheets.reserve(paths.size());
  for (const fs::path& path : paths)
    sheets.push_back(open_sheet(path, *target, true, request, unheard));
  return learn_schema(sheets, request.table, training_rows, *request.report);
}

LabelledArrays read_table(const fs::path& path, const DataRequest& request, bool with_targets) {
  const TableSchema& schema = request.model.preprocessing.table.value();
  DataReport& report = *request.report;
  const Sheet sheet = open_sheet(path, with_targets ? schema.target : schema.columns.front().name,
                                 with_targets, request, report);
  const auto count = static_cast<int64_t>(sheet.row_count());
  const int64_t width = schema.width();
  const int64_t bytes = claimed_bytes({count, width}, sizeof(float));
  request.budget.require(bytes, sheet.path());
  LabelledArrays arrays{{sheet.path(), {count, width}, {}, std::vector<std::byte>(bytes)}, {}};
  auto* to = reinterpret_cast<float*>(arrays.x.bytes.to_change().data());
  for (const TableColumn& column : schema.columns) {
    encode_column(sheet, column, to, width, report);
    to += column.width();
  }
  for (int64_t row = 0; row < count; ++row) report.table_lines.push_back(sheet.line(row));
  if (with_targets) arrays.y = array_of_doubles(sheet.path(), {count}, targets_of(sheet, request));
  return arrays;
}

}  // namespace enginebench
