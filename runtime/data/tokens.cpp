#include "runtime/data/tokens.h"

#include "core/error.h"
#include "runtime/data/input_arrays.h"

namespace enginebench {
namespace {

// One value for each token of each example, at the model's length.
using TokenValues = std::vector<int32_t>;

class TokenReader {
 public:
  TokenReader(const Array& ids, const DataSpec& model)
      : ids_(ids), model_(model), length_(model.input_shape[0]) {
    if (ids.shape.size() != 2 || ids.size() == 0)
      throw bad_input(
          "{} has shape {}, and {} takes tokens; save them as input_ids of [examples, tokens]",
          ids.origin, to_string(ids.shape), model.name);
    const bool can_pad = std::ranges::any_of(model.inputs, &DataInput::is_mask);
    if (ids.shape[1] > length_ || (ids.shape[1] < length_ && !can_pad))
      throw bad_input(
          "{} has {} tokens in each example, and {} takes {}; save that many, or leave out "
          "--sequence_length",
          ids.origin, ids.shape[1], model.name, length_);
  }

  int64_t size() const { return ids_.shape[0] * length_; }

  TokenValues usual(const DataInput& input) const {
    TokenValues values(size());
    for (int64_t i = 0; i < size(); ++i)
      values[i] = i % length_ < ids_.shape[1] ? input.usual_value(i % length_) : 0;
    return values;
  }

  TokenValues read(const Array& array, int64_t limit, bool are_labels) const {
    if (array.shape != ids_.shape)
      throw bad_input(
          "{} has shape {}, and {} needs a value for each token, which is {}; save them together",
          array.origin, to_string(array.shape), model_.name, to_string(ids_.shape));
    TokenValues values(size(), are_labels ? kIgnoredLabel : 0);
    const int64_t given = ids_.shape[1];
    for (int64_t i = 0; i < array.size(); ++i) {
      const double value = array[i];
      if (are_labels && value == kIgnoredLabel) continue;
      values[i / given * length_ + i % given] = integer_below(
          limit, array, i, model_.name,
          are_labels ? "use -100 for a token without a label" : "use the model's own tokenizer");
    }
    return values;
  }

  TokenValues mask(const LabelledArrays& part) const {
    const auto given = part.other_inputs.find(std::string(kAttentionMask));
    if (given == part.other_inputs.end()) return usual({std::string(kAttentionMask), {}});
    TokenValues mask = read(given->second, 2, false);
    for (int64_t at = 0; at < size(); at += length_) {
      if (std::count(&mask[at], &mask[at] + length_, 1) == 0)
        throw bad_input("example {} in {} is all padding; remove it", at / length_,
                        given->second.origin);
    }
    return mask;
  }

  TokenValues labels(const LabelledArrays& part, const TokenValues& mask) const {
    const Head& head = model_.heads.front();
    TokenValues labels = read(part.y ? *part.y : ids_, head.width, true);
    for (int64_t i = 0; head.predicts_next && i < size(); ++i) {
      const bool has_next =
          (i + 1) % length_ != 0 && (part.y || (mask[i] != 0 && mask[i + 1] != 0));
      labels[i] = has_next ? labels[i + 1] : kIgnoredLabel;
    }
    if (std::ranges::count(labels, kIgnoredLabel) == size())
      throw bad_input(
          "{} leaves no token with a label to learn; give longer sequences, or labels other than "
          "-100",
          (part.y ? *part.y : ids_).origin);
    return labels;
  }

  ExampleTable::Column column(const TokenValues& values) const {
    const std::span bytes = std::as_bytes(std::span(values));
    return {4 * length_, Bytes(bytes)};
  }

 private:
  const Array& ids_;
  const DataSpec& model_;
  int64_t length_;
};

}  // namespace

std::vector<ExampleTable::Column> encode_tokens(const LabelledArrays& part, const DataSpec& model,
                                                bool with_targets, const MemoryBudget& budget) {
  const TokenReader reader(part.x, model);
  budget.require(4 * reader.size() * (std::ssize(model.inputs) + 3), part.x.origin);
  const TokenValues mask = reader.mask(part);
  std::vector<ExampleTable::Column> columns;
  for (const DataInput& input : model.inputs) {
    const Array* array = array_for(columns.size(), part, model);
    columns.push_back(reader.column(input.is_mask() && array != &part.x ? mask
                                    : array != nullptr ? reader.read(*array, input.limit, false)
                                                       : reader.usual(input)));
  }
  if (with_targets && model.labels_tokens())
    columns.push_back(reader.column(reader.labels(part, mask)));
  return columns;
}

}  // namespace enginebench
