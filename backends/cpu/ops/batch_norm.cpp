#include <array>
#include <cmath>

#include "backends/cpu/ops/lowerings.h"

namespace enginebench::cpu {
namespace {

// Two sums for each channel, over all pixels: in float over short blocks, and in double over those.
// sum_block(pixels, sums) makes a block's, and finish(channel, first sum, second sum) takes the
// totals.
template <typename SumBlock, typename Finish>
void add_channel_sum_stages(NodeLowering& node, const Shape& x, SumBlock sum_block, Finish finish) {
  constexpr int64_t kMostPixels = 256;
  const int64_t channels = x.back();
  const int64_t pixels = pixel_count(x);
  const Blocks blocks{pixels, std::min(kMostPixels, node.item_blocks(pixels, channels).size)};
  const int64_t stride = round_up(2 * channels, kLineFloats);
  const Buffer* sums = node.scratch(blocks.count() * stride);

  node.add_range_stage(blocks.count(), blocks.size * channels, [=](Range range, const Task&) {
    for (int64_t block = range.first; block < range.end(); ++block) {
      sum_block(blocks[block], sums->floats() + block * stride);
    }
  });
  const Blocks lines{channels, kLineFloats};
  node.add_stage(lines.count(), Work::elements(4 * blocks.count() * stride), [=](const Task& task) {
    const Range line = lines[task.index];
    std::array<std::array<double, kLineFloats>, 2> totals{};
    for (int64_t block = 0; block < blocks.count(); ++block) {
      const float* first = sums->floats() + block * stride + line.first;
      for (int64_t i = 0; i < line.count; ++i) {
        totals[0][i] += first[i];
        totals[1][i] += first[channels + i];
      }
    }
    for (int64_t i = 0; i < line.count; ++i) finish(line.first + i, totals[0][i], totals[1][i]);
  });
}

// The inputs of a batch norm, whose x is the node's input `first`.
struct NormOperands {
  template <typename NormOp>
  NormOperands(const NormOp& op, bool relu, NodeLowering& node, size_t first)
      : x(node.in(first)),
        mean(node.in(first + 1)),
        variance(node.in(first + 2)),
        beta(node.in(first + 3)),
        channels(node.in_shape(first).back()),
        scale(node.scratch(channels)),
        epsilon(op.epsilon),
        relu(relu) {
    const Buffer* gamma = op.gamma ? node.in(first + 4) : nullptr;
    node.add_stage(1, {}, [*this, gamma](const Task&) {
      for (int64_t c = 0; c < channels; ++c) {
        scale->floats()[c] = (gamma != nullptr ? gamma->floats()[c] : 1) / deviation(c);
      }
    });
  }

  float deviation(int64_t channel) const {
    return std::sqrt(variance->floats()[channel] + epsilon);
  }
  NormRows rows(Range pixels) const {
    return {x->pixel(pixels.first), pixels.count,   channels, mean->floats(),
            scale->floats(),        beta->floats(), relu};
  }

  const Buffer* x;
  const Buffer* mean;
  const Buffer* variance;
  const Buffer* beta;
  int64_t channels;
  const Buffer* scale;
  float epsilon;
  bool relu;
};

}  // namespace

// One pass. Summing deviations from a sample's mean keeps a large mean from cancelling the
// variance.
void lower(const op::Moments& /*op*/, NodeLowering& node) {
  const int64_t channels = node.in_shape(0).back();
  const int64_t pixels = pixel_count(node.in_shape(0));
  const Kernels* kernels = node.kernels();
  const Buffer* x = node.in(0);
  const Buffer* mean = node.out(0);
  const Buffer* variance = node.out(1);

  const int64_t samples = std::min<int64_t>(pixels, 16);
  node.add_stage(1, {}, [=](const Task&) {
    const int64_t spacing = pixels / samples;
    kernels->matrix.sum_rows(x->pixel(spacing / 3), spacing * channels, samples, channels,
                             mean->floats(), false);
    for (int64_t c = 0; c < channels; ++c) mean->floats()[c] /= static_cast<float>(samples);
  });
  add_channel_sum_stages(
      node, node.in_shape(0),
      [=](Range range, float* sums) {
        kernels->norm.sum_deviations(
            {x->pixel(range.first), range.count, channels, mean->floats(), nullptr, nullptr, false},
            sums);
      },
      [=](int64_t channel, double sum, double squares) {
        const double shift = sum / static_cast<double>(pixels);
        mean->floats()[channel] += static_cast<float>(shift);
        variance->floats()[channel] = static_cast<float>(
            std::max(squares / static_cast<double>(pixels) - shift * shift, 0.0));
      });
}

void lower(const op::TrackMoments& op, NodeLowering& node) {
  const int64_t channels = element_count(node.in_shape(0));
  for (size_t moment = 0; moment < 2; ++moment) {
    const auto weight = static_cast<float>((1.0 - op.decay) * (moment == 1 ? op.unbiasing() : 1));
    node.add_stage(
        1, {}, [=, sample = node.in(moment), running = node.in(2 + moment)](const Task&) {
          for (int64_t c = 0; c < channels; ++c) {
            running->floats()[c] = op.decay * running->floats()[c] + weight * sample->floats()[c];
          }
        });
  }
}

void lower(const op::BatchNorm& op, NodeLowering& node) {
  const NormOperands in(op, op.epilogue.relu, node, 0);
  const Kernels* kernels = node.kernels();
  const Buffer* addend = op.epilogue.add ? node.in(node.input_count() - 1) : nullptr;
  const Buffer* y = node.out(0);
  node.add_range_stage(pixel_count(node.in_shape(0)), in.channels, [=](Range range, const Task&) {
    kernels->norm.normalize(in.rows(range),
                            addend != nullptr ? addend->pixel(range.first) : nullptr,
                            y->pixel(range.first), y->pixel_stride);
  });
}

void lower(const op::BatchNormGrad& op, NodeLowering& node) {
  if (!node.overwrite_input(0)) node.overwrite_input(1);
  const NormOperands in(op, op.relu, node, 1);
  const int64_t pixels = pixel_count(node.in_shape(0));
  const Kernels* kernels = node.kernels();
  const Buffer* dy = node.in(0);
  const Buffer* dx = node.out(0);
  const Buffer* dbeta = node.out(1);
  const Buffer* dgamma = op.gamma ? node.out(2) : nullptr;
  const Buffer* terms = node.scratch(2 * in.channels);

  add_channel_sum_stages(
      node, node.in_shape(0),
      [=](Range range, float* sums) {
        kernels->norm.sum_gradients(in.rows(range), dy->pixel(range.first), dy->pixel_stride, sums);
      },
      [=](int64_t channel, double sum, double products) {
        const double deviation = in.deviation(channel);
        const auto count = static_cast<double>(pixels);
        dbeta->floats()[channel] = static_cast<float>(sum);
        if (dgamma != nullptr) dgamma->floats()[channel] = static_cast<float>(products / deviation);
        terms->floats()[channel] = static_cast<float>(sum / count);
        terms->floats()[in.channels + channel] =
            static_cast<float>(products / (deviation * deviation * count));
      });
  node.add_range_stage(pixels, in.channels, [=](Range range, const Task&) {
    kernels->norm.input_gradient(in.rows(range), dy->pixel(range.first), dy->pixel_stride,
                                 terms->floats(), dx->pixel(range.first));
  });
}

}  // namespace enginebench::cpu
