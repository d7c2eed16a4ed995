#pragma once

#include <memory>
#include <vector>

#include "core/backend.h"

namespace enginebench {

// Examples in the form that a step takes: one column for each of its inputs.
struct ExampleTable {
  struct Column {
    int64_t example_bytes = 0;
    std::vector<std::byte> bytes;
  };

  int64_t count = 0;
  DType input_type = DType::f32;
  std::vector<Column> columns;
};

// Some rows of a table, in some order. Copies share the table.
class Examples {
 public:
  Examples() = default;
  explicit Examples(ExampleTable table);

  int64_t count() const { return std::ssize(rows_); }
  DType input_type() const { return table_->input_type; }

  Examples shuffled(uint64_t key) const;
  Examples slice(int64_t first, int64_t count) const;

  // Copies a batch to a step's inputs. It wraps round at the end.
  void fill(Executable& step, int64_t first, int64_t count, bool with_targets) const;
  // The same batch's classes, for each head.
  std::vector<std::vector<int32_t>> labels(int64_t first, int64_t count) const;

 private:
  void gather(size_t column, int64_t first, int64_t count, std::byte* to) const;

  std::shared_ptr<const ExampleTable> table_;
  std::vector<int64_t> rows_;
};

struct TrainingData {
  Examples train;
  Examples validation;
  bool has_own_test_part = false;
};

}  // namespace enginebench
