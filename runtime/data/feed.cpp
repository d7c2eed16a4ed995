#include "runtime/data/feed.h"

#include <cstring>

#include "core/random.h"

namespace enginebench {
namespace {

void fill_uniform(std::span<std::byte> bytes, uint64_t key, double lowest, double highest) {
  for (size_t i = 0; i < bytes.size() / sizeof(float); ++i) {
    const auto value = static_cast<float>(lowest + (highest - lowest) * random_unit(key, i));
    std::memcpy(&bytes[i * sizeof value], &value, sizeof value);
  }
}

class SyntheticFeed final : public Feed {
 public:
  SyntheticFeed(const Model& model, const StepKind& kind, Executable& step, uint64_t seed) {
    const uint64_t root = root_key(seed, RandomUse::synthetic);
    const bool has_targets = kind.mode != Mode::predict;
    fill_uniform(step.input(0), derive_key(root, 0), 0, 1);
    int input = 0;
    for (const Head& head : model.heads) {
      const uint64_t key = derive_key(root, ++input);
      if (!head.classifies()) {
        if (has_targets) fill_uniform(step.input(input), key, -1, 1);
        continue;
      }
      std::vector<int32_t>& labels = labels_.emplace_back(kind.batch);
      for (int64_t n = 0; n < kind.batch; ++n) {
        labels[n] = static_cast<int32_t>(random_below(key, n, head.width));
      }
      if (has_targets) std::memcpy(step.input(input).data(), labels.data(), 4 * labels.size());
    }
  }

  void next(Executable& /*step*/) override {}
  std::vector<std::vector<int32_t>> labels() const override { return labels_; }

 private:
  std::vector<std::vector<int32_t>> labels_;
};

class CyclingFeed final : public Feed {
 public:
  CyclingFeed(Examples examples, const StepKind& kind)
      : examples_(std::move(examples)), kind_(kind), first_(-kind.batch) {}

  void next(Executable& step) override {
    first_ = (first_ + kind_.batch) % examples_.count();
    examples_.fill(step, first_, kind_.batch, kind_.mode != Mode::predict);
  }
  std::vector<std::vector<int32_t>> labels() const override {
    return examples_.labels(first_, kind_.batch);
  }

 private:
  Examples examples_;
  StepKind kind_;
  int64_t first_;
};

}  // namespace

std::unique_ptr<Feed> make_synthetic_feed(const Model& model, const StepKind& kind,
                                          Executable& step, uint64_t seed) {
  return std::make_unique<SyntheticFeed>(model, kind, step, seed);
}

std::unique_ptr<Feed> make_cycling_feed(const Examples& examples, const StepKind& kind,
                                        uint64_t seed) {
  return std::make_unique<CyclingFeed>(examples.shuffled(root_key(seed, RandomUse::shuffle)), kind);
}

}  // namespace enginebench
