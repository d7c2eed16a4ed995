#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/host/memory_budget.h"

namespace enginebench {

// The rows of a CSV file that are not blank, with commas, semicolons, tabs or bars between their
// cells. Rows may differ in length.
class CsvFile {
 public:
  CsvFile(const std::filesystem::path& path, const MemoryBudget& budget);

  const std::string& path() const { return path_; }
  char separator() const { return separator_; }
  size_t row_count() const { return rows_.size(); }
  size_t width(size_t row) const { return rows_[row].width; }
  // On which the row starts, from 1.
  int64_t line(size_t row) const { return rows_[row].line; }
  // Without the spaces round it. Empty past the end of the row.
  std::string_view cell(size_t row, size_t column) const;

 private:
  struct Row {
    size_t first_cell;
    size_t width;
    int64_t line;
  };

  CsvFile() = default;
  // Returns the line of a quote that is never closed, or else 0.
  int64_t parse(std::string_view text, char separator, size_t most_rows);
  void add_cell(std::string_view cell);
  void end_row();
  // How many rows have the most common width above 1.
  size_t regular_rows() const;

  std::string path_;
  char separator_ = ',';
  std::string cells_;                // one after another
  std::vector<uint32_t> starts_{0};  // of each cell, and of the next to come
  std::vector<Row> rows_;
  Row open_row_{0, 0, 0};
};

bool has_csv_name(const std::string& name);

}  // namespace enginebench
