#pragma once

#include <memory>
#include <vector>

#include "core/backend.h"
#include "runtime/data/image_set.h"

namespace enginebench {

// All that the steps of a pass over some examples depend on.
struct DataSize {
  int64_t count = 0;
  DType input_type = DType::f32;
};

// Some rows of a table, in some order. Copies share the table.
class Examples {
 public:
  Examples() = default;
  // The table has a column for each input, and then one for each head's targets.
  explicit Examples(ExampleTable table);
  // Images take the place of the table's first column. One that fails when its turn comes goes
  // into the report, and the next stands in for it.
  Examples(ExampleTable table, const DataSpec& model, std::shared_ptr<ImageSet> images = nullptr,
           std::shared_ptr<DataReport> report = nullptr);

  int64_t count() const { return std::ssize(rows_); }
  DType input_type() const {
    return shared_ && shared_->levels.empty() ? shared_->table->input_type : DType::f32;
  }
  // Whether the first input comes from bytes, which the model's preprocessing scales.
  bool holds_bytes() const { return shared_ && shared_->table->input_type == DType::u8; }
  DataSize size() const { return {count(), input_type()}; }
  // Null for arrays.
  ImageSet* images() const { return shared_ ? shared_->images.get() : nullptr; }

  Examples shuffled(uint64_t key) const;
  Examples slice(int64_t first, int64_t count) const;
  // Gives each image the random variant that this key draws for it.
  void augment(uint64_t key) { augmentation_key_ = key; }

  // Makes a batch the inputs of a step's next run. It wraps round at the end.
  void fill(Executable& step, int64_t first, int64_t count, bool with_targets) const;
  // The same batch's targets, for each head: int32_t for classes, and else float.
  template <typename T = int32_t>
  std::vector<std::vector<T>> labels(int64_t first, int64_t count) const {
    std::vector<std::vector<T>> heads;
    for (size_t column = shared_->inputs; column < shared_->table->columns.size(); ++column) {
      gather(
          column, first, count,
          reinterpret_cast<std::byte*>(
              heads.emplace_back(count * shared_->table->columns[column].example_bytes / sizeof(T))
                  .data()));
    }
    return heads;
  }
  // Of a classifier's first head, without those of tokens that are ignored.
  int64_t counted_labels(int64_t first, int64_t count) const;
  // Whether each token of an example is there, and is no padding.
  std::vector<bool> present_tokens(int64_t example) const;
  // These differ between sets that do not have the same labels, or the same labels and inputs, in
  // the same order. Names of files do not count, nor photos that were not checked when they were
  // loaded.
  uint64_t labels_fingerprint() const;
  uint64_t fingerprint() const;

 private:
  struct Shared {
    std::shared_ptr<ExampleTable> table;
    std::shared_ptr<ImageSet> images = {};
    std::shared_ptr<DataReport> report = {};
    std::map<int64_t, int64_t> stand_ins = {};  // by the row that failed
    size_t inputs = 1;
    std::optional<size_t> mask_column = {};
    bool has_binary_targets = false;
    // For each channel, what each byte becomes. Empty if a step takes the bytes themselves.
    std::vector<std::array<float, 256>> levels = {};
  };

  int64_t row_at(int64_t position) const;
  void gather(size_t column, int64_t first, int64_t count, std::byte* to) const;
  void load_first_input(int64_t first, int64_t count, std::byte* to) const;
  void set_label(int64_t row, int32_t label) const;
  void load_images(int64_t first, int64_t count, std::byte* to) const;
  ImageSet::Loaded load_stand_in(int64_t position, const std::string& fault, std::byte* to) const;

  std::shared_ptr<Shared> shared_;
  std::vector<int64_t> rows_;
  std::optional<uint64_t> augmentation_key_;
  mutable std::optional<uint64_t> fingerprint_;
};

// Not std::shuffle, whose order differs between standard libraries.
void shuffle_rows(std::vector<int64_t>& rows, uint64_t key);

struct TrainingData {
  Examples train;
  Examples validation;
  std::optional<Subset> validation_part = {};  // unset if it was split off the training part

  uint64_t labels_fingerprint() const;
  uint64_t fingerprint() const;
};

// Lets the images of both be kept in up to that many bytes, and returns how many they may take.
int64_t cache_images(const TrainingData& data, int64_t bytes);

}  // namespace enginebench
