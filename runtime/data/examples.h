#pragma once

#include <memory>
#include <vector>

#include "core/backend.h"

namespace enginebench {

// Some rows of a table, in some order. Copies share the table.
class Examples {
 public:
  Examples() = default;
  explicit Examples(ExampleTable table);

  int64_t count() const { return std::ssize(rows_); }
  DType input_type() const { return table_->input_type; }

  Examples shuffled(uint64_t key) const;
  Examples slice(int64_t first, int64_t count) const;

  // Makes a batch the inputs of a step's next run. It wraps round at the end.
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
