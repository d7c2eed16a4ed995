#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/reference/operations.h"
#include "core/random.h"

namespace enginebench::reference {
namespace {

enum Operand { kQueries, kKeys, kValues };

// One query of one head, and what it sees.
class Query {
 public:
  // The attention's inputs start at `first`, and `row` counts through [batch, heads, tokens].
  Query(const op::Attention& op, const Call& call, size_t first, int64_t row)
      : op_(op), call_(call), first_(first) {
    const Shape& shape = call.in[first].shape;
    width_ = shape[2] / (op.packed ? 3 : 1) / op.heads;
    token = row % shape[1];
    head_ = row / shape[1] % op.heads;
    example_ = row / shape[1] / op.heads;

    const int64_t keys = call.in[first + tensor_of(kKeys)].shape[1];
    const uint64_t key = dropout_key(call.step.seed, call.step.step, op.dropout.stream,
                                     call.step.first_example + example_);
    for (int64_t j = 0; j < keys; ++j) {
      if ((op.causal && j > token) ||
          (op.masked && call.in.back().as<int32_t>()[example_ * keys + j] == 0))
        continue;
      const bool is_kept =
          dropout_keeps(key, (head_ * shape[1] + token) * keys + j, op.dropout.rate);
      seen.push_back({j, op.scale * dot(of(kQueries, token), of(kKeys, j)),
                      is_kept ? 1 / (1.0 - op.dropout.rate) : 0});
    }
    if (seen.empty()) return;
    const double largest = std::ranges::max(seen, {}, &Seen::probability).probability;
    double sum = 0;
    for (const Seen& each : seen) sum += std::exp(each.probability - largest);
    log_sum = largest + std::log(sum);
    for (Seen& each : seen) each.probability = std::exp(each.probability - log_sum);
  }

  static double dot(std::span<const float> a, std::span<const float> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                              std::multiplies<double>());
  }

  size_t tensor_of(Operand operand) const { return op_.packed ? 0 : operand; }
  // Where this head's part of a token starts.
  int64_t start(const Shape& shape, int64_t at, Operand operand = kQueries) const {
    return (example_ * shape[1] + at) * shape[2] +
           ((op_.packed ? operand * op_.heads : 0) + head_) * width_;
  }
  std::span<const float> of(const Tensor& tensor, int64_t at, Operand operand = kQueries) const {
    return tensor.floats().subspan(start(tensor.shape, at, operand), width_);
  }
  std::span<const float> of(Operand operand, int64_t at) const {
    return of(call_.in[first_ + tensor_of(operand)], at, operand);
  }

  struct Seen {
    int64_t token;
    double probability;
    double dropout;  // the factor
  };
  std::vector<Seen> seen;
  int64_t token;
  double log_sum = 0;

 private:
  const op::Attention& op_;
  const Call& call_;
  size_t first_;
  int64_t width_;  // of a head
  int64_t head_;
  int64_t example_;
};

void add_scaled(double* sums, double factor, std::span<const float> values) {
  for (const float value : values) *sums++ += factor * value;
}

}  // namespace

void run(const op::Attention& op, const Call& call) {
  std::vector<double> y(call.out[0].floats().size());
  const auto log_sums = call.out[1].floats();
  for (int64_t row = 0; row < std::ssize(log_sums); ++row) {
    const Query query(op, call, 0, row);
    for (const Query::Seen& key : query.seen)
      add_scaled(&y[query.start(call.out[0].shape, query.token)], key.probability * key.dropout,
                 query.of(kValues, key.token));
    log_sums[row] = static_cast<float>(query.log_sum);
  }
  std::ranges::copy(y, call.out[0].floats().begin());
}

void run(const op::AttentionGrad& op, const Call& call) {
  std::vector<std::vector<double>> sums(call.out.size());
  for (size_t i = 0; i < sums.size(); ++i) sums[i].resize(call.out[i].floats().size());

  for (int64_t row = 0; row < std::ssize(call.in[2].floats()); ++row) {
    const Query query(op.attention, call, op::AttentionGrad::kFirstOperand, row);
    const auto gradient = [&](Operand operand, int64_t token) {
      const size_t tensor = query.tensor_of(operand);
      return &sums[tensor][query.start(call.out[tensor].shape, token, operand)];
    };
    const auto dy = query.of(call.in[0], query.token);
    const double mean_slope = Query::dot(dy, query.of(call.in[1], query.token));
    for (const Query::Seen& key : query.seen) {
      const double slope = key.dropout * Query::dot(dy, query.of(kValues, key.token));
      const double of_score = op.attention.scale * key.probability * (slope - mean_slope);
      add_scaled(gradient(kQueries, query.token), of_score, query.of(kKeys, key.token));
      add_scaled(gradient(kKeys, key.token), of_score, query.of(kQueries, query.token));
      add_scaled(gradient(kValues, key.token), key.probability * key.dropout, dy);
    }
  }
  for (size_t i = 0; i < sums.size(); ++i) std::ranges::copy(sums[i], call.out[i].floats().begin());
}

}  // namespace enginebench::reference
