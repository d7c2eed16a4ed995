#include "runtime/data/tokens.h"

#include <cmath>

#include "core/error.h"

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
    const bool can_pad = std::ranges::any_of(model.token_inputs, &TokenInput::is_mask);
    if (ids.shape[1] > length_ || (ids.shape[1] < length_ && !can_pad))
      throw bad_input(
          "{} has {} tokens in each example, and {} takes {}; save that many, or leave out "
          "--sequence_length",
          ids.origin, ids.shape[1], model.name, length_);
  }

  int64_t size() const { return ids_.shape[0] * length_; }

  TokenValues filled(int32_t value) const {
    TokenValues values(size());
    for (int64_t at = 0; at < size(); at += length_) std::fill_n(&values[at], ids_.shape[1], value);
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
      if (!(value >= 0 && value < static_cast<double>(limit)) || value != std::floor(value))
        throw bad_input(
            "example {} in {} holds {}, and {} takes whole numbers from 0 to {} there; {}",
            i / given, array.origin, value, model_.name, limit - 1,
            are_labels ? "use -100 for a token without a label" : "use the model's own tokenizer");
      values[i / given * length_ + i % given] = static_cast<int32_t>(value);
    }
    return values;
  }

  TokenValues mask(const LabelledArrays& part) const {
    const auto given = part.other_inputs.find("attention_mask");
    if (given == part.other_inputs.end()) return filled(1);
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
    return {4 * length_, {bytes.begin(), bytes.end()}};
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
  budget.require(4 * reader.size() * (std::ssize(model.token_inputs) + 3), part.x.origin);
  const TokenValues mask = reader.mask(part);
  std::vector<ExampleTable::Column> columns;
  for (const TokenInput& input : model.token_inputs) {
    const auto other = part.other_inputs.find(input.name);
    const Array* array = columns.empty()                    ? &part.x
                         : other != part.other_inputs.end() ? &other->second
                                                            : nullptr;
    columns.push_back(reader.column(input.is_mask()    ? mask
                                    : array != nullptr ? reader.read(*array, input.limit, false)
                                                       : reader.filled(0)));
  }
  if (with_targets && model.heads.front().positions > 0)
    columns.push_back(reader.column(reader.labels(part, mask)));
  return columns;
}

}  // namespace enginebench
