#pragma once

#include "runtime/training/run.h"
#include "tools/results/table.h"

namespace enginebench::cli {

// Predictions as people read them: a row for each example, or each token, with its likeliest
// classes or its values. A file that could not be read has a row with the reason.
class Answers {
 public:
  // Throws if the table would not fit in memory.
  Answers(const Run& run, const Examples& examples, std::optional<int64_t> top, bool is_printed);

  // In the order of the examples.
  void add(int64_t first_example, std::span<const float> rows);
  // After the last of them.
  Table finish();
  // That table, as a list of objects.
  Json as_json(const Table& table) const;

 private:
  enum class Cell { text, number };

  // What the cells of an output hold.
  enum class View {
    values,
    classes,
    shares,   // of the pixels or time steps that each class has
    mask,     // the share of a binary mask's pixels that are above one half
    largest,  // of many values that are not known to be classes
  };

  View view_of(const Head& head) const;
  // The names are those of the first output's classes, if that is a row or has a loss.
  bool has_names(const Head& head) const {
    return !model_.classes.names.empty() && &head == &model_.heads.front() &&
           (head.classifies() || without_axes_of_one(head.shape).size() <= 1);
  }
  void add_column(std::string name, Cell kind);
  void add_columns_of(const Head& head, const std::string& output);
  std::string name_of_example(int64_t example) const;
  bool has_several_tables() const { return model_.preprocessing.table && report_.parts.size() > 1; }
  std::string table_of(int64_t example) const;
  std::vector<int32_t> candidates_of(const Head& head) const;
  void add_cells(const Head& head, std::span<const float> values, Table::Row& row);
  void add_record(int64_t example, std::span<const float> outputs);
  void add_unusable(const std::string& file, const std::string& reason);
  void add_unusable_before(size_t example);

  const Examples& examples_;
  const DataReport& report_;
  DataSpec model_;
  std::optional<int64_t> top_;
  bool is_printed_;
  int digits_;
  int64_t row_width_;
  size_t unusable_done_ = 0;
  Table table_;
  std::vector<Cell> kinds_;  // of each column
};

}  // namespace enginebench::cli
