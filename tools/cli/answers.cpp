#include "tools/cli/answers.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "runtime/files/escaping.h"

namespace enginebench::cli {

Answers::Answers(const Run& run, const Examples& examples, int64_t top, int digits)
    : examples_(examples),
      report_(run.report()),
      model_(DataSpec::of(run.spec())),
      digits_(digits) {
  const auto& [names, first] = model_.classes;
  const Head& head = model_.heads.front();
  classes_.resize(names.empty() ? head.width : names.size());
  std::iota(classes_.begin(), classes_.end(), names.empty() ? 0 : first);
  top_ = std::min<size_t>(top, classes_.size());

  const bool has_files = examples.images() != nullptr && examples.images()->list().arrays.empty();
  add_column(has_files                    ? "file"
             : model_.preprocessing.table ? "line"
                                          : "example",
             has_files ? Cell::text : Cell::number);
  if (head.positions > 0) add_column("position", Cell::number);
  const auto& table = model_.preprocessing.table;
  for (size_t i = 0; i < model_.heads.size(); ++i) {
    add_columns_of(model_.heads[i], model_.takes_tubs() ? (i == 0 ? "steering" : "throttle")
                                    : table             ? table->target
                                                        : run.spec().model.output_names[i]);
  }
  if (has_files) add_column("problem", Cell::text);
  if (has_several_tables()) add_column("file", Cell::text);

  constexpr int64_t kBytesOfACell = 100;  // in the table, and then in its text or JSON
  run.budget().require(examples.count() * head.rows() * std::ssize(kinds_) * kBytesOfACell,
                       "the table of answers");
}

void Answers::add_column(std::string name, Cell kind) {
  table_.header.push_back(std::move(name));
  kinds_.push_back(kind);
}

void Answers::add_columns_of(const Head& head, const std::string& output) {
  if (head.bins) return add_column(output, Cell::number);
  for (int64_t i = 0; !head.classifies() && i < head.width; ++i)
    add_column(head.width == 1 ? output : fmt::format("{}_{}", output, i), Cell::number);
  const std::string prefix = model_.heads.size() > 1 ? output + "_" : "";
  for (size_t rank = 1; head.classifies() && rank <= top_; ++rank) {
    const std::string suffix = rank == 1 ? "" : fmt::format("_{}", rank);
    add_column(fmt::format("{}{}{}", prefix, head.predicts_next ? "next_token" : "class", suffix),
               model_.classes.names.empty() ? Cell::number : Cell::text);
    add_column(fmt::format("{}probability{}", prefix, suffix), Cell::number);
  }
}

std::string Answers::name_of_example(int64_t example) const {
  if (kinds_[0] == Cell::number)
    return std::to_string(model_.preprocessing.table ? report_.table_lines[example] : example);
  const ImageList& list = examples_.images()->list();
  return escaped(list.name_of(list.entries[example]));
}

std::string Answers::table_of(int64_t example) const {
  auto part = report_.parts.begin();
  while (example >= part->examples) example -= part++->examples;
  return part->origin;
}

void Answers::add_cells(const Head& head, std::span<const float> values, Table::Row& row) {
  if (head.bins) {
    const auto bin = static_cast<double>(std::ranges::max_element(values) - values.begin());
    return row.push_back(format_figure(head.bins->lowest + bin * head.bins->width, digits_));
  }
  if (!head.classifies()) {
    for (const float value : values) row.push_back(format_figure(value, digits_));
    return;
  }
  const auto chance = [&](int32_t label) { return label < head.width ? values[label] : 0; };
  std::vector<int32_t> best(top_);
  std::partial_sort_copy(classes_.begin(), classes_.end(), best.begin(), best.end(),
                         [&](int32_t a, int32_t b) {
                           return chance(a) > chance(b) || (chance(a) == chance(b) && a < b);
                         });
  for (const int32_t label : best)
    row.insert(row.end(),
               {model_.classes.name_of(label), fmt::format("{:.{}f}", chance(label), digits_)});
}

void Answers::add(int64_t first_example, std::span<const float> rows) {
  const int64_t positions = model_.heads.front().positions;
  for (int64_t example = first_example; !rows.empty(); ++example) {
    add_unusable_before(example);
    const std::vector<bool> is_there =
        positions > 0 ? examples_.present_tokens(example) : std::vector{true};
    for (size_t position = 0; position < is_there.size(); ++position) {
      Table::Row row{name_of_example(example)};
      if (positions > 0) row.push_back(std::to_string(position));
      for (const Head& head : model_.heads) {
        if (is_there[position]) add_cells(head, rows.first(head.width), row);
        rows = rows.subspan(head.width);
      }
      if (has_several_tables()) row.push_back(table_of(example));
      row.resize(kinds_.size());
      if (is_there[position]) table_.rows.push_back(std::move(row));
    }
  }
}

void Answers::add_unusable(const std::string& file, const std::string& reason) {
  Table::Row& row = table_.rows.emplace_back(kinds_.size());
  row.front() = escaped(file);
  row.back() = reason;
}

void Answers::add_unusable_before(size_t example) {
  if (kinds_[0] != Cell::text) return;
  const std::vector<ImageList::Dropped>& dropped = examples_.images()->list().dropped;
  for (; unusable_done_ < dropped.size() && dropped[unusable_done_].place <= example;
       ++unusable_done_)
    add_unusable(dropped[unusable_done_].name, dropped[unusable_done_].reason);
}

Table Answers::finish() {
  add_unusable_before(SIZE_MAX);
  if (kinds_[0] != Cell::text) return std::move(table_);
  for (const std::string& file : report_.photos_in_other_formats)
    add_unusable(file, "photo in a format that cannot be read; convert it to JPEG or PNG");
  return std::move(table_);
}

Json Answers::as_json(const Table& table) const {
  Json list = Json::array();
  for (const Table::Row& row : table.rows) {
    Json& answer = list.emplace_back(Json::object());
    for (size_t column = 0; column < row.size(); ++column) {
      if (row[column].empty()) continue;
      answer[table.header[column]] = kinds_[column] == Cell::text
                                         ? Json(row[column])
                                         : Json::parse(row[column], nullptr, false);
    }
  }
  return list;
}

}  // namespace enginebench::cli
