#include "tools/cli/answers.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "runtime/files/escaping.h"
#include "tools/cli/pilot_records.h"

namespace enginebench::cli {

namespace {

// For each class, the share of the positions at which it is the likeliest.
std::vector<float> shares_of_classes(const Head& head, std::span<const float> chances) {
  const int64_t stride = head.classes_first ? head.positions : 1;
  std::vector<float> shares(head.width);
  for (int64_t position = 0; position < head.positions; ++position) {
    const float* first = &chances[head.classes_first ? position : position * head.width];
    int64_t best = 0;
    for (int64_t label = 1; label < head.width; ++label) {
      if (first[label * stride] > first[best * stride]) best = label;
    }
    ++shares[best];
  }
  for (float& share : shares) share /= static_cast<float>(head.positions);
  return shares;
}

}  // namespace

Answers::Answers(const Run& run, const Examples& examples, std::optional<int64_t> top,
                 bool is_printed)
    : examples_(examples),
      report_(run.report()),
      model_(DataSpec::of(run.spec())),
      top_(top),
      is_printed_(is_printed),
      digits_(is_printed ? 4 : 6),
      row_width_(run.spec().model.total_output_width()) {
  // Beside a row for each token, other outputs have no place.
  const bool of_tokens = model_.labels_tokens();
  if (of_tokens) model_.heads.resize(1);

  const bool has_files = examples.images() != nullptr && examples.images()->list().arrays.empty();
  add_column(has_files                    ? "file"
             : model_.preprocessing.table ? "line"
                                          : "example",
             has_files ? Cell::text : Cell::number);
  if (of_tokens) add_column("position", Cell::number);
  const auto& table = model_.preprocessing.table;
  if (model_.takes_tubs()) {
    add_column("steering", Cell::number);
    add_column("throttle", Cell::number);
  }
  if (model_.takes_tubs() && has_files) {
    add_column("recorded_steering", Cell::number);
    add_column("recorded_throttle", Cell::number);
  }
  for (size_t i = 0; !model_.takes_tubs() && i < model_.heads.size(); ++i) {
    add_columns_of(model_.heads[i], table && !table->target.empty() && i == 0
                                        ? table->target
                                        : run.spec().model.output_names[i]);
  }
  if (has_files) add_column("problem", Cell::text);
  if (has_several_tables()) add_column("file", Cell::text);

  constexpr int64_t kBytesOfACell = 100;  // in the table, and then in its text or JSON
  run.budget().require(examples.count() * (of_tokens ? model_.heads[0].rows() : 1) *
                           std::ssize(kinds_) * kBytesOfACell,
                       "the table of answers");
}

void Answers::add_column(std::string name, Cell kind) {
  table_.header.push_back(std::move(name));
  kinds_.push_back(kind);
}

Answers::View Answers::view_of(const Head& head) const {
  constexpr int64_t kMostPrinted = 10;
  if (head.classifies())
    return head.positions > 0 && !model_.labels_tokens() ? View::shares : View::classes;
  const bool is_row = without_axes_of_one(head.shape).size() <= 1;
  if (head.is_binary() && is_row && (top_ || !model_.classes.names.empty())) return View::classes;
  const bool is_wide = head.width > (top_ ? 1 : is_printed_ ? kMostPrinted : INT64_MAX);
  if (head.is_mask() && (is_wide || is_printed_)) return View::mask;
  return is_wide && (model_.is_imported || head.is_binary()) ? View::largest : View::values;
}

// The classes that can be an answer.
std::vector<int32_t> Answers::candidates_of(const Head& head) const {
  const auto& [names, first] = model_.classes;
  std::vector<int32_t> labels(has_names(head) ? names.size() : head.classes());
  std::iota(labels.begin(), labels.end(), has_names(head) ? first : 0);
  return labels;
}

void Answers::add_columns_of(const Head& head, const std::string& output) {
  if (head.bins) return add_column(output, Cell::number);
  const View view = view_of(head);
  for (int64_t i = 0; view == View::values && i < head.width; ++i)
    add_column(head.width == 1 ? output : fmt::format("{}_{}", output, i), Cell::number);
  if (view == View::values) return;
  const std::string prefix = model_.heads.size() > 1 ? output + "_" : "";
  if (view == View::mask) return add_column(prefix + "share_above_half", Cell::number);
  const char* answer = head.predicts_next      ? "next_token"
                       : view == View::largest ? "largest"
                                               : "class";
  const char* figure = view == View::shares    ? "share"
                       : view == View::largest ? "value"
                                               : "probability";
  for (int64_t rank = 1; rank <= std::min(top_.value_or(1), std::ssize(candidates_of(head)));
       ++rank) {
    const std::string suffix = rank == 1 ? "" : fmt::format("_{}", rank);
    add_column(fmt::format("{}{}{}", prefix, answer, suffix),
               has_names(head) ? Cell::text : Cell::number);
    add_column(fmt::format("{}{}{}", prefix, figure, suffix), Cell::number);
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
  const View view = view_of(head);
  if (view == View::values) {
    for (const float value : values) row.push_back(format_figure(value, digits_));
    return;
  }
  if (view == View::mask) {
    const auto above = std::ranges::count_if(values, [](float value) { return value > 0.5F; });
    return row.push_back(fmt::format(
        "{:.{}f}", static_cast<double>(above) / static_cast<double>(values.size()), digits_));
  }
  const std::vector<float> figures = view == View::shares ? shares_of_classes(head, values)
                                     : head.classes() > head.width
                                         ? std::vector{1 - values[0], values[0]}
                                         : std::vector(values.begin(), values.end());
  const std::vector<int32_t> labels = candidates_of(head);
  std::vector<int32_t> best(std::min(top_.value_or(1), std::ssize(labels)));
  std::partial_sort_copy(labels.begin(), labels.end(), best.begin(), best.end(),
                         [&](int32_t a, int32_t b) {
                           return figures[a] > figures[b] || (figures[a] == figures[b] && a < b);
                         });
  for (const int32_t label : best)
    row.insert(row.end(), {has_names(head) ? model_.classes.name_of(label) : std::to_string(label),
                           fmt::format("{:.{}f}", figures[label], digits_)});
}

void Answers::add_record(int64_t example, std::span<const float> outputs) {
  Table::Row& row = table_.rows.emplace_back(Table::Row{name_of_example(example)});
  for (const double value : steering_and_throttle(model_, outputs))
    row.push_back(format_figure(value, digits_));
  if (kinds_[0] == Cell::text) {
    for (const double value : examples_.images()->list().entries[example].labels)
      row.push_back(format_figure(value, digits_));
  }
  row.resize(kinds_.size());
}

void Answers::add(int64_t first_example, std::span<const float> rows) {
  const bool of_tokens = model_.labels_tokens();
  for (int64_t example = first_example; !rows.empty(); ++example, rows = rows.subspan(row_width_)) {
    add_unusable_before(example);
    if (model_.takes_tubs()) {
      add_record(example, rows);
      continue;
    }
    const std::vector<bool> is_there =
        of_tokens ? examples_.present_tokens(example) : std::vector{true};
    std::span<const float> rest = rows;
    for (size_t position = 0; position < is_there.size(); ++position) {
      Table::Row row{name_of_example(example)};
      if (of_tokens) row.push_back(std::to_string(position));
      for (const Head& head : model_.heads) {
        const int64_t width = of_tokens ? head.width : head.rows() * head.width;
        if (is_there[position]) add_cells(head, rest.first(width), row);
        rest = rest.subspan(width);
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
