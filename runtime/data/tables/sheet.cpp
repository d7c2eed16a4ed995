#include "runtime/data/tables/sheet.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/error.h"
#include "core/names.h"
#include "runtime/files/escaping.h"

namespace enginebench {
namespace {

std::string quoted_cell(std::string_view cell) {
  constexpr size_t kMostShown = 60;
  return fmt::format("'{}'", escaped(cell.substr(0, kMostShown)));
}

bool names_a_sum(std::string_view cell) {
  constexpr std::string_view kSums[] = {
      "total", "totals", "total:", "sum", "subtotal", "grand total"};
  return cell.size() < 12 && std::ranges::count(kSums, lower_case(cell)) > 0;
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::count(names, plain_spelling(name), plain_spelling) > 0;
}

}  // namespace

Sheet::Sheet(const std::filesystem::path& path, const std::string& known_column, SheetHints hints,
             const MemoryBudget& budget, DataReport& report)
    : file_(path, budget), hints_(std::move(hints)) {
  const size_t header = find_header(known_column);
  for (size_t column = 0; column < file_.width(header); ++column) {
    names_.push_back(escaped(file_.cell(header, column)));
    plain_names_.push_back(plain_spelling(file_.cell(header, column)));
  }
  find_categories_like_totals(header);
  for (size_t row = header + 1; row < file_.row_count(); ++row) add_row(row, header, report);
}

std::string_view Sheet::first_cell(size_t file_row) const {
  for (size_t column = 0; column < file_.width(file_row); ++column) {
    if (!file_.cell(file_row, column).empty()) return file_.cell(file_row, column);
  }
  return {};
}

// A word such as "total" that starts many complete rows is a value like any other.
void Sheet::find_categories_like_totals(size_t header) {
  std::map<std::string, size_t> counts;
  for (size_t row = header + 1; row < file_.row_count(); ++row) {
    if (names_a_sum(first_cell(row)) && filled_cells(row) >= filled_cells(header))
      ++counts[plain_spelling(first_cell(row))];
  }
  for (const auto& [word, count] : counts) {
    if (word != "subtotal" && count >= std::max<size_t>(file_.row_count() / 20, 3))
      hints_.categories.push_back(word);
  }
}

size_t Sheet::filled_cells(size_t file_row) const {
  size_t count = 0;
  for (size_t column = 0; column < file_.width(file_row); ++column)
    count += file_.cell(file_row, column).empty() ? 0 : 1;
  return count;
}

// Without that name, it is the first of the fullest rows, whose names a message will list.
size_t Sheet::find_header(const std::string& known_column) const {
  constexpr size_t kMostTitleRows = 100;
  const size_t end = std::min(file_.row_count(), kMostTitleRows);
  const std::string wanted = plain_spelling(known_column);
  // pandas and R leave the column of row numbers without a name.
  const auto names_in = [&](size_t row) {
    return filled_cells(row) + (file_.cell(row, 0).empty() ? 1 : 0);
  };
  size_t fullest = 0;
  for (size_t row = 0; row < end; ++row) {
    if (names_in(row) > names_in(fullest)) fullest = row;
  }
  for (size_t row = 0; row < end && !wanted.empty(); ++row) {
    if (2 * filled_cells(row) <= filled_cells(fullest)) continue;
    for (size_t column = 0; column < file_.width(row); ++column) {
      if (plain_spelling(file_.cell(row, column)) == wanted) return row;
    }
  }
  return fullest;
}

void Sheet::add_row(size_t file_row, size_t header, DataReport& report) {
  const auto where = [&] { return fmt::format("line {} of {}", file_.line(file_row), path()); };
  bool repeats_header = true;
  for (size_t column = 0; column < std::max(file_.width(file_row), size_t{2}); ++column)
    repeats_header = repeats_header && file_.cell(file_row, column) == file_.cell(header, column);
  const std::string_view first = first_cell(file_row);
  const bool is_total = names_a_sum(first) && !lists(hints_.categories, first);
  const bool is_note = filled_cells(file_row) == 1 && names_.size() > 1 &&
                       (file_.width(file_row) == 1 || (names_.size() > 2 && !is_missing(first) &&
                                                       !number_in(first, DecimalMark::point) &&
                                                       !number_in(first, DecimalMark::comma)));
  if (repeats_header || is_total || is_note)
    return report.leave_out(is_total ? "row of totals" : "row that is a heading or a note",
                            where());

  for (size_t column = names_.size(); column < file_.width(file_row); ++column) {
    if (file_.cell(file_row, column).empty()) continue;
    throw bad_input(
        "{} has {} cells, and its header has {}; put quotes round a cell with a '{}' in it",
        where(), file_.width(file_row), names_.size(), escaped(std::string(1, file_.separator())));
  }
  rows_.push_back(file_row);
}

std::string Sheet::list_of_columns() const {
  constexpr size_t kMostShown = 30;
  std::vector<std::string> names = names_;
  std::erase(names, "");
  return fmt::format("its columns are {}{}",
                     fmt::join(std::span(names).first(std::min(names.size(), kMostShown)), ", "),
                     names.size() > kMostShown ? " and more" : "");
}

size_t Sheet::column_named(const std::string& name) const {
  const bool is_exact = std::ranges::count(names_, name) > 0;
  const std::vector<std::string>& names = is_exact ? names_ : plain_names_;
  const std::string wanted = is_exact ? name : plain_spelling(name);
  const auto count = std::ranges::count(names, wanted);
  if (count == 1) return std::ranges::find(names, wanted) - names.begin();
  if (count > 1)
    throw bad_input("{} has {} columns called {}; give each its own name", path(), count,
                    escaped(name));
  throw bad_input("{} has no column {}; {}. Use one of them, or add a header that names it", path(),
                  quoted_cell(name), list_of_columns());
}

std::string Sheet::place(size_t row) const {
  return fmt::format("line {} of {}", line(row), path());
}

void Sheet::drop_rows_without(size_t column, DataReport& report) {
  std::vector<size_t> kept;
  for (size_t row = 0; row < row_count(); ++row) {
    if (is_missing(cell(row, column))) {
      report.skip("row without " + names_[column], place(row));
    } else {
      kept.push_back(rows_[row]);
    }
  }
  rows_ = std::move(kept);
}

Sheet::CellCounts Sheet::count_cells(size_t column) const {
  CellCounts counts;
  for (size_t row = 0; row < row_count(); ++row) {
    const std::string_view text = cell(row, column);
    if (is_missing(text)) continue;
    ++(number_in(text, DecimalMark::point) || number_in(text, DecimalMark::comma) ? counts.numbers
                                                                                  : counts.texts);
  }
  return counts;
}

bool Sheet::holds_numbers(size_t column) const {
  const CellCounts counts = count_cells(column);
  return counts.numbers > counts.texts;
}

bool Sheet::is_used(size_t column) const {
  return !names_[column].empty() && !lists(hints_.ignored_columns, names_[column]) &&
         (hints_.used_columns.empty() || lists(hints_.used_columns, names_[column]));
}

std::optional<DecimalMark> Sheet::evident_mark(size_t column) const {
  for (size_t row = 0; row < row_count(); ++row) {
    const std::string_view text = cell(row, column);
    if (text.find_first_of(".,") == std::string_view::npos) continue;
    const bool by_point = number_in(text, DecimalMark::point).has_value();
    if (by_point != number_in(text, DecimalMark::comma).has_value())
      return by_point ? DecimalMark::point : DecimalMark::comma;
  }
  return std::nullopt;
}

std::optional<DecimalMark> Sheet::mark_of(size_t column) const {
  if (hints_.mark) return hints_.mark;
  if (const auto own = evident_mark(column)) return own;
  if (!common_mark_) {
    bool seen[2] = {};
    for (size_t other = 0; other < names_.size(); ++other) {
      const auto mark = evident_mark(other);
      if (mark && is_used(other) && holds_only_numbers(other))
        seen[static_cast<size_t>(*mark)] = true;
    }
    common_mark_.emplace(hints_.usual_mark);
    if (seen[0] != seen[1]) common_mark_ = seen[0] ? DecimalMark::point : DecimalMark::comma;
  }
  return *common_mark_;
}

std::vector<double> Sheet::numbers(size_t column) const {
  const std::optional<DecimalMark> mark = mark_of(column);
  std::vector<double> values(row_count(), NAN);
  for (size_t row = 0; row < row_count(); ++row) {
    const std::string_view text = cell(row, column);
    if (is_missing(text)) continue;
    const std::optional<double> value = number_in(text, mark.value_or(DecimalMark::point));
    if (!value)
      throw bad_input(
          "{} has {} in {}, which is no number like the column's others; mend or empty that cell, "
          "or train with --ignore_columns, or for a target of classes with --num_classes=auto",
          place(row), quoted_cell(text), names_[column]);
    // Where commas part the cells, a point is a decimal one.
    const bool is_plain = file_.separator() == ',' && text.find(',') == std::string_view::npos;
    if (!mark && !is_plain && value != number_in(text, DecimalMark::comma))
      throw bad_input(
          "{} has {} in {}, where the mark may stand before decimals or between thousands; say "
          "--decimal=point or --decimal=comma",
          place(row), quoted_cell(text), names_[column]);
    values[row] = *value;
  }
  return values;
}

}  // namespace enginebench
