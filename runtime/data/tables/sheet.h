#pragma once

#include "runtime/data/data_report.h"
#include "runtime/data/tables/cell_values.h"
#include "runtime/formats/csv.h"

namespace enginebench {

// What a user has said about a table.
struct TableOptions {
  std::optional<std::string> target = {};
  std::vector<std::string> ignored_columns = {};
  std::optional<DecimalMark> decimal_mark = {};
  std::optional<bool> classifies = {};  // by default the target's values decide
  // If there are any, the target's cells are places in this list. That keeps any name as it is.
  std::vector<std::string> class_names = {};
};

// What the user or a trained model knows that helps to read a file.
struct SheetHints {
  std::optional<DecimalMark> mark = {};
  std::optional<DecimalMark> usual_mark = {};  // if the file's own numbers do not show one
  std::vector<std::string> ignored_columns = {};
  std::vector<std::string> used_columns = {};  // by default all others
  std::vector<std::string> categories = {};    // a row that starts with one is no total
};

// The header and the examples of a CSV file, without the titles, totals and notes round them.
class Sheet {
 public:
  // The header is the first row that has a cell `known_column`.
  Sheet(const std::filesystem::path& path, const std::string& known_column, SheetHints hints,
        const MemoryBudget& budget, DataReport& report);

  const std::string& path() const { return file_.path(); }
  const std::vector<std::string>& names() const { return names_; }
  // Throws, and lists the columns, unless exactly one has that name.
  size_t column_named(const std::string& name) const;
  // As the end of a message.
  std::string list_of_columns() const;

  size_t row_count() const { return rows_.size(); }
  int64_t line(size_t row) const { return file_.line(rows_[row]); }
  std::string_view cell(size_t row, size_t column) const { return file_.cell(rows_[row], column); }
  // Such as "line 7 of houses.csv".
  std::string place(size_t row) const;
  void drop_rows_without(size_t column, DataReport& report);

  // Whether most of its cells that are not missing are numbers.
  bool holds_numbers(size_t column) const;
  bool holds_only_numbers(size_t column) const { return count_cells(column).texts == 0; }
  // NaN for a missing one. Throws for a cell that is no number, or could be either of two.
  std::vector<double> numbers(size_t column) const;

 private:
  struct CellCounts {
    int64_t numbers = 0;
    int64_t texts = 0;
  };

  CellCounts count_cells(size_t column) const;
  bool is_used(size_t column) const;
  std::string_view first_cell(size_t file_row) const;
  void find_categories_like_totals(size_t header);
  size_t filled_cells(size_t file_row) const;
  size_t find_header(const std::string& known_column) const;
  void add_row(size_t file_row, size_t header, DataReport& report);
  // The mark that the first cell needs which can be read in only one way.
  std::optional<DecimalMark> evident_mark(size_t column) const;
  std::optional<DecimalMark> mark_of(size_t column) const;

  CsvFile file_;
  SheetHints hints_;
  std::vector<std::string> names_;
  std::vector<std::string> plain_names_;
  std::vector<size_t> rows_;  // of the file
  // Of all used columns together; looked for when the first column has no evidence of its own.
  mutable std::optional<std::optional<DecimalMark>> common_mark_;
};

}  // namespace enginebench
