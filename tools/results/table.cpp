#include "tools/results/table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace enginebench {
namespace {

bool is_number(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  return cell.find_first_not_of("0123456789.") == std::string_view::npos;
}

using CellWriter = std::function<std::string(const std::string& cell, size_t column)>;

std::string line_of(const Table::Row& row, std::string_view separator, const CellWriter& write) {
  std::vector<std::string> cells;
  cells.reserve(row.size());
  for (size_t column = 0; column < row.size(); ++column)
    cells.push_back(write(row[column], column));
  return fmt::format("{}", fmt::join(cells, separator));
}

std::string csv_cell(const std::string& cell, size_t /*column*/) {
  std::string text = printable(cell);
  // A spreadsheet would run it as a formula.
  const size_t first = text.find_first_not_of(' ');
  if (!is_number(text) && first != std::string::npos && first == text.find_first_of("=+-@"))
    text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string markdown_cell(const std::string& cell, size_t /*column*/) {
  std::string text;
  for (const char letter : printable(cell)) {
    if (std::string_view("\\|`*[]<>&~").find(letter) != std::string_view::npos) text += '\\';
    text += letter;
  }
  return text;
}

}  // namespace

bool Table::holds_numbers(size_t column) const {
  return std::ranges::all_of(rows, [&](const Row& row) { return is_number(row[column]); });
}

std::string as_text(const Table& table) {
  constexpr size_t kWidest = 200;  // so that one long cell does not lengthen every line
  std::vector<size_t> widths;
  std::vector<bool> to_the_right;
  for (size_t column = 0; column < table.header.size(); ++column) {
    size_t width = table.header[column].size();
    for (const Table::Row& row : table.rows) width = std::max(width, row[column].size());
    widths.push_back(std::min(width, kWidest));
    to_the_right.push_back(table.holds_numbers(column));
  }
  const auto aligned = [&](const Table::Row& row) {
    std::string line = line_of(row, "  ", [&](const std::string& cell, size_t column) {
      return to_the_right[column] ? fmt::format("{:>{}}", printable(cell), widths[column])
                                  : fmt::format("{:<{}}", printable(cell), widths[column]);
    });
    return line.erase(line.find_last_not_of(' ') + 1);
  };
  std::string text = aligned(table.header);
  for (const Table::Row& row : table.rows) text += '\n' + aligned(row);
  return text;
}

std::string as_csv(const Table& table) {
  std::string text = line_of(table.header, ",", csv_cell);
  for (const Table::Row& row : table.rows) text += '\n' + line_of(row, ",", csv_cell);
  return text;
}

std::string as_markdown(const Table& table) {
  const std::string rule = line_of(table.header, " | ", [&](const auto& /*cell*/, size_t column) {
    return table.holds_numbers(column) ? "---:" : "---";
  });
  std::string text =
      fmt::format("| {} |\n| {} |", line_of(table.header, " | ", markdown_cell), rule);
  for (const Table::Row& row : table.rows)
    text += fmt::format("\n| {} |", line_of(row, " | ", markdown_cell));
  return text;
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  return text;
}

std::string format_figure(double value, int least_digits) {
  if (!std::isfinite(value)) return "";
  const double digits = value == 0 ? 0 : least_digits - 1 - std::floor(std::log10(std::abs(value)));
  return fmt::format("{:.{}f}", value, static_cast<int>(std::clamp(digits, 0.0, 9.0)));
}

}  // namespace enginebench
