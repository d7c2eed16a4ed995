#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace enginebench {

// Cells may come from any file, so each format keeps them plain text.
struct Table {
  using Row = std::vector<std::string>;
  Row header;
  std::vector<Row> rows = {};

  bool holds_numbers(size_t column) const;
};

enum class TableFormat { table, csv, markdown, json };
inline constexpr std::array<std::string_view, 4> kTableFormatNames = {"table", "csv", "markdown",
                                                                      "json"};

// Without a line end after the last row.
std::string as_text(const Table& table);
std::string as_csv(const Table& table);
std::string as_markdown(const Table& table);

// With spaces for control characters, which a terminal would obey.
std::string printable(std::string text);

// That many digits or more, and no exponent.
std::string format_figure(double value, int least_digits = 3);

}  // namespace enginebench
