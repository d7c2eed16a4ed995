#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/operand.h"

namespace enginebench::cpu {
namespace {

// The kernels take several pixels as one, so that few or odd channels fill whole vectors. Rows of
// one value for each channel are repeated to that period.
struct Channels {
  explicit Channels(const Shape& x) : count(x.back()), period(std::lcm(count, kLineFloats)) {
    constexpr int64_t kShortest = 192;
    constexpr int64_t kLongest = 2048;
    period = period > kLongest ? count : round_up(kShortest, period);
  }

  void set(const Buffer* rows, int64_t row, int64_t channel, float value) const {
    for (int64_t i = channel; i < period; i += count) rows->floats()[row * period + i] = value;
  }

  int64_t count;
  int64_t period;
};

// Two sums for each channel, over all pixels: in float over short blocks, and in double over those.
// add_piece(elements, sums) adds to a block's, and finish(channel, first sum, second sum) takes the
// totals.
template <typename AddPiece, typename Finish>
void add_channel_sum_stages(NodeLowering& node, const Shape& x, AddPiece add_piece, Finish finish) {
  constexpr int64_t kMostTerms = 256;
  const Channels channels(x);
  const int64_t periods = ceil_div(element_count(x), channels.period);
  const Blocks blocks{
      element_count(x),
      std::min(kMostTerms, node.item_blocks(periods, channels.period).size) * channels.period};
  const int64_t stride = round_up(2 * channels.count, kLineFloats);
  const Buffer* sums = node.scratch(blocks.count() * stride);
  const ThreadScratch repeated = node.thread_scratch(2 * channels.period);
  const Kernels* kernels = node.kernels();
  node.add_range_stage(blocks.count(), blocks.size, [=](Range range, const Task& task) {
    for (int64_t block = range.end() - 1; block >= range.first; --block) {
      std::fill_n(repeated.of(task), 2 * channels.period, 0.0F);
      for_each_piece(blocks[block], [&](Range piece) { add_piece(piece, repeated.of(task)); });
      for (const int64_t row : {0, 1}) {
        kernels->matrix.sum_rows(repeated.of(task) + row * channels.period, channels.count,
                                 channels.period / channels.count, channels.count,
                                 sums->floats() + block * stride + row * channels.count, false);
      }
    }
  });

  node.run_backwards();

  const Blocks lines{channels.count, kLineFloats};
  node.add_stage(lines.count(), Work::elements(4 * blocks.count() * stride), [=](const Task& task) {
    const Range line = lines[task.index];
    std::array<std::array<double, kLineFloats>, 2> totals{};
    for (int64_t block = 0; block < blocks.count(); ++block) {
      const float* first = sums->floats() + block * stride + line.first;
      for (int64_t i = 0; i < line.count; ++i) {
        totals[0][i] += first[i];
        totals[1][i] += first[channels.count + i];
      }
    }
    for (int64_t i = 0; i < line.count; ++i) finish(line.first + i, totals[0][i], totals[1][i]);
  });
}

// The inputs of a batch norm, whose x is the node's input `first`. The settings are a copy, which
// an update of gamma or beta leaves alone.
struct NormOperands {
  template <typename NormOp>
  NormOperands(const NormOp& op, bool relu, NodeLowering& node, size_t first)
      : x(node.in(first)),
        variance(node.in(first + 2)),
        channels(node.in_shape(first)),
        settings(node.scratch(3 * channels.period)),
        epsilon(op.epsilon),
        relu(relu) {
    const Buffer* gamma = op.gamma ? node.in(first + 4) : nullptr;
    node.add_stage(
        1, {}, [*this, gamma, mean = node.in(first + 1), beta = node.in(first + 3)](const Task&) {
          for (int64_t c = 0; c < channels.count; ++c) {
            channels.set(settings, 0, c, mean->floats()[c]);
            channels.set(settings, 1, c,
                         (gamma != nullptr ? gamma->floats()[c] : 1) / deviation(c));
            channels.set(settings, 2, c, beta->floats()[c]);
          }
        });
  }

  float deviation(int64_t channel) const {
    return std::sqrt(variance->floats()[channel] + epsilon);
  }

  NormPiece at(Range piece) const {
    return {x->floats() + piece.first, piece.count,        piece.first % channels.period,
            channels.period,           settings->floats(), relu};
  }

  const Buffer* x;
  const Buffer* variance;
  Channels channels;
  const Buffer* settings;
  float epsilon;
  bool relu;
};

}  // namespace

// One pass. Summing deviations from a sample's mean keeps a large mean from cancelling the
// variance.
void lower(const op::Moments& /*op*/, NodeLowering& node) {
  const Channels channels(node.in_shape(0));
  const int64_t pixels = pixel_count(node.in_shape(0));
  const Kernels* kernels = node.kernels();
  const Buffer* x = node.in(0);
  const Buffer* mean = node.out(0);
  const Buffer* variance = node.out(1);
  const Buffer* guess = node.scratch(3 * channels.period);

  const int64_t samples = std::min<int64_t>(pixels, 16);
  node.add_stage(1, {}, [=](const Task&) {
    const int64_t spacing = pixels / samples;
    kernels->matrix.sum_rows(x->pixel(spacing / 3), spacing * channels.count, samples,
                             channels.count, mean->floats(), false);
    for (int64_t c = 0; c < channels.count; ++c)
      channels.set(guess, 0, c, mean->floats()[c] /= static_cast<float>(samples));
  });
  add_channel_sum_stages(
      node, node.in_shape(0),
      [=](Range piece, float* sums) {
        kernels->norm.sum_deviations(
            {x->floats() + piece.first, piece.count, piece.first % channels.period, channels.period,
             guess->floats()},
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
  define_output(node, 0, {in.x, in.settings, addend}, [=](Range piece, float* y) {
    kernels->norm.normalize(in.at(piece),
                            addend != nullptr ? addend->floats() + piece.first : nullptr, y);
  });
}

void lower(const op::BatchNormGrad& op, NodeLowering& node) {
  if (!node.overwrite_input(0, Reading::in_step)) node.overwrite_input(1, Reading::in_step);
  const NormOperands in(op, op.relu, node, 1);
  const auto pixels = static_cast<double>(pixel_count(node.in_shape(0)));
  const Kernels* kernels = node.kernels();
  // A dy on demand is kept from the first pass for the second, if that takes no more memory.
  const Operand given(node, 0);
  const Buffer* kept = node.spare_source(0);
  const Operand dy = kept != nullptr ? Operand(kernels, kept, {}) : given;
  const Buffer* dbeta = node.out(1);
  const Buffer* dgamma = op.gamma ? node.out(2) : nullptr;
  const Buffer* terms = node.scratch(2 * in.channels.period);

  add_channel_sum_stages(
      node, node.in_shape(0),
      [=](Range piece, float* sums) {
        Room room;
        float* place = kept != nullptr ? kept->floats() + piece.first : room.values;
        kernels->norm.sum_gradients(in.at(piece), given.read(piece, place), sums);
      },
      [=](int64_t channel, double sum, double products) {
        const double deviation = in.deviation(channel);
        dbeta->floats()[channel] = static_cast<float>(sum);
        if (dgamma != nullptr) dgamma->floats()[channel] = static_cast<float>(products / deviation);
        in.channels.set(terms, 0, channel, static_cast<float>(sum / pixels));
        in.channels.set(terms, 1, channel,
                        static_cast<float>(products / (deviation * deviation * pixels)));
      });
  define_output(node, 0, {dy.buffer(), in.x, in.settings, terms}, [=](Range piece, float* dx) {
    Room room;
    kernels->norm.input_gradient(in.at(piece), dy.read(piece, room.values), terms->floats(), dx);
  });
}

}  // namespace enginebench::cpu
