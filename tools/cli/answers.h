#pragma once

#include "runtime/training/run.h"
#include "tools/results/table.h"

namespace enginebench::cli {

// Predictions as people read them: a row for each example, or each token, with its likeliest
// classes or its values. A file that could not be read has a row with the reason.
class Answers {
 public:
  // Throws if the table would not fit in memory.
  Answers(const Run& run, const Examples& examples, int64_t top, int digits);

  // In the order of the examples.
  void add(int64_t first_example, std::span<const float> rows);
  // After the last of them.
  Table finish();
  // That table, as a list of objects.
  Json as_json(const Table& table) const;

 private:
  enum class Cell { text, number };

  void add_column(std::string name, Cell kind);
  void add_columns_of(const Head& head, const std::string& output);
  std::string name_of_example(int64_t example) const;
  bool has_several_tables() const { return model_.preprocessing.table && report_.parts.size() > 1; }
  std::string table_of(int64_t example) const;
  void add_cells(const Head& head, std::span<const float> values, Table::Row& row);
  void add_unusable(const std::string& file, const std::string& reason);
  void add_unusable_before(size_t example);

  const Examples& examples_;
  const DataReport& report_;
  DataSpec model_;
  int digits_;
  std::vector<int32_t> classes_;  // that can be an answer, in any order
  size_t top_;
  size_t unusable_done_ = 0;
  Table table_;
  std::vector<Cell> kinds_;  // of each column
};

}  // namespace enginebench::cli
