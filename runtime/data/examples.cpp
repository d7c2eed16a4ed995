#include "runtime/data/examples.h"

#include <cstring>
#include <numeric>

#include "core/random.h"

namespace enginebench {

Examples::Examples(ExampleTable table)
    : table_(std::make_shared<ExampleTable>(std::move(table))), rows_(table_->count) {
  std::iota(rows_.begin(), rows_.end(), 0);
}

// Not std::shuffle, whose order differs between standard libraries.
Examples Examples::shuffled(uint64_t key) const {
  Examples result = *this;
  for (int64_t i = count() - 1; i > 0; --i) {
    std::swap(result.rows_[i], result.rows_[random_below(key, i, i + 1)]);
  }
  return result;
}

Examples Examples::slice(int64_t first, int64_t count) const {
  Examples result;
  result.table_ = table_;
  result.rows_.assign(rows_.begin() + first, rows_.begin() + first + count);
  return result;
}

void Examples::gather(size_t column, int64_t first, int64_t count, std::byte* to) const {
  const int64_t size = table_->columns[column].example_bytes;
  const auto example = [&](int64_t n) {
    return &table_->columns[column].bytes[rows_[(first + n) % rows_.size()] * size];
  };
  // Shuffled examples are too short for the hardware to see them coming.
  constexpr int64_t kAhead = 4;
  constexpr int64_t kMostPrefetched = 1024;
  for (int64_t n = 0; n < count; ++n) {
    const std::byte* later = example(n + kAhead);
    for (int64_t at = 0; at < std::min(size, kMostPrefetched); at += 64)
      __builtin_prefetch(later + at);
    std::memcpy(to + n * size, example(n), size);
  }
}

void Examples::fill(Executable& step, int64_t first, int64_t count, bool with_targets) const {
  const bool wraps = first + count > this->count();
  if (!wraps && step.select_rows(table_, std::span(rows_).subspan(first, count))) return;
  for (size_t column = 0; column < (with_targets ? table_->columns.size() : 1); ++column) {
    gather(column, first, count, step.input(static_cast<int>(column)).data());
  }
  step.send_inputs();
}

std::vector<std::vector<int32_t>> Examples::labels(int64_t first, int64_t count) const {
  std::vector<std::vector<int32_t>> heads;
  for (size_t column = 1; column < table_->columns.size(); ++column) {
    gather(column, first, count, reinterpret_cast<std::byte*>(heads.emplace_back(count).data()));
  }
  return heads;
}

}  // namespace enginebench
