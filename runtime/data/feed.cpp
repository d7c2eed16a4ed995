#include "runtime/data/feed.h"

#include <cstring>

#include "core/random.h"

namespace enginebench {
namespace {

void fill_uniform(std::span<std::byte> bytes, uint64_t key, double lowest, double highest,
                  int rank) {
  const size_t count = bytes.size() / sizeof(float);
  for (size_t i = 0; i < count; ++i) {
    const auto value =
        static_cast<float>(lowest + (highest - lowest) * random_unit(key, rank * count + i));
    std::memcpy(&bytes[i * sizeof value], &value, sizeof value);
  }
}

// The pixels of tf_cnn_benchmarks, which has them around 127, mapped to -1..1 as its real ones are.
void fill_like_imagenet(std::span<std::byte> bytes, uint64_t seed, int rank) {
  const std::span values(reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float));
  Initializer::truncated_normal(60).fill(values, seed, "synthetic images", rank * values.size());
  for (float& value : values) value = (value + 127) / 127.5F - 1;
}

class SyntheticFeed final : public Feed {
 public:
  SyntheticFeed(const ModelSpec& spec, const StepKind& kind, Executable& step, int rank)
      : model_(DataSpec::of(spec)),
        kind_(kind),
        rank_(rank),
        key_(root_key(spec.recipe.seed, RandomUse::synthetic)),
        like_imagenet_(spec.recipe.dataset == "imagenet"),
        labels_(spec.recipe.classifies() ? model_.scored_heads().size() : 0) {
    for (int i = 0; i < std::ssize(model_.inputs); ++i) {
      const DataInput& input = model_.inputs[i];
      if (input.limit > 0) {
        draw_integers<int32_t>(input, step.input(i));
      } else if (input.may_be_absent()) {
        draw_integers<float>(input, step.input(i));
      } else if (like_imagenet_) {
        fill_like_imagenet(step.input(i), spec.recipe.seed, rank_);
      } else {
        fill_uniform(step.input(i), derive_key(key_, draws_++), 0, 1, rank_);
      }
    }
    draw_targets(step);
  }

  void next(Executable& step) override {
    if (like_imagenet_) draw_targets(step);
    step.send_inputs();
  }
  std::vector<std::vector<int32_t>> labels() const override { return labels_; }

 private:
  void draw_below(uint64_t key, int64_t limit, std::vector<int32_t>& values) const {
    const int64_t count = std::ssize(values);
    for (int64_t n = 0; n < count; ++n)
      values[n] = static_cast<int32_t>(random_below(key, rank_ * count + n, limit));
  }

  // Sequences are whole, and all of the first type. What may be a mask hides nothing.
  template <typename T>
  void draw_integers(const DataInput& input, std::span<std::byte> bytes) {
    std::vector<int32_t> values(kind_.batch * element_count(input.shape), 1);
    if (input.may_be_absent()) {
      for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = input.usual_value(i);
    } else if (input.limit != 2 && input.limit != Model::kNoLimit) {
      draw_below(derive_key(key_, draws_++), input.limit, values);
    }
    const std::vector<T> stored(values.begin(), values.end());
    std::memcpy(bytes.data(), stored.data(), sizeof(T) * stored.size());
  }

  void draw_targets(Executable& step) {
    const bool has_targets = kind_.mode != Mode::predict;
    for (size_t i = 0; i < model_.scored_heads().size(); ++i) {
      const Head& head = model_.heads[i];
      const auto input = static_cast<int>(model_.input_count() + i);
      const uint64_t key = derive_key(key_, draws_++);
      if (!head.classifies()) {
        if (has_targets) fill_uniform(step.input(input), key, head.is_binary() ? 0 : -1, 1, rank_);
        continue;
      }
      const int64_t classes =
          std::max<int64_t>(head.width - (like_imagenet_ ? model_.classes.first : 0), 1);
      labels_[i].resize(kind_.batch * head.rows());
      draw_below(key, classes, labels_[i]);
      if (has_targets)
        std::memcpy(step.input(input).data(), labels_[i].data(), 4 * labels_[i].size());
    }
  }

  DataSpec model_;
  StepKind kind_;
  int rank_;
  uint64_t key_;
  uint64_t draws_ = 0;
  bool like_imagenet_;
  std::vector<std::vector<int32_t>> labels_;
};

class CyclingFeed final : public Feed {
 public:
  CyclingFeed(Examples examples, const StepKind& kind, uint64_t key, const Replication& replication)
      : examples_(std::move(examples)),
        kind_(kind),
        key_(key),
        stride_(kind.batch * replication.size),
        first_(kind.batch * replication.rank - stride_) {}

  void next(Executable& step) override {
    first_ = (first_ + stride_) % examples_.count();
    if (kind_.mode == Mode::train) examples_.augment(key_ = derive_key(key_, 0));
    examples_.fill(step, first_, kind_.batch, kind_.mode != Mode::predict);
  }
  std::vector<std::vector<int32_t>> labels() const override {
    return examples_.labels(first_, kind_.batch);
  }

 private:
  Examples examples_;
  StepKind kind_;
  uint64_t key_;
  int64_t stride_;
  int64_t first_;
};

}  // namespace

std::unique_ptr<Feed> make_synthetic_feed(const ModelSpec& spec, const StepKind& kind,
                                          Executable& step, int rank) {
  return std::make_unique<SyntheticFeed>(spec, kind, step, rank);
}

std::unique_ptr<Feed> make_cycling_feed(const Examples& examples, const StepKind& kind,
                                        uint64_t seed, const Replication& replication) {
  return std::make_unique<CyclingFeed>(examples.shuffled(root_key(seed, RandomUse::shuffle)), kind,
                                       root_key(seed, RandomUse::augment), replication);
}

}  // namespace enginebench
