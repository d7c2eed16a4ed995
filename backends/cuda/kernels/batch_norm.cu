#include "backends/cuda/kernels/columns.cuh"

namespace enginebench::cuda {
namespace {

// Sums around zero lose the variance's digits if the mean is large, and sums around a sample lose
// those of a mean near zero. So their origin is the point nearest to zero in a few samples' range.
struct MomentSums : Moments {
  template <typename F>
  __device__ typename F::Floats origin_of(int64_t channel) const {
    constexpr int kMoreSamples = 7;
    auto origin = F::load(x, channel);
    for (int sample = 1; sample <= kMoreSamples; ++sample) {
      const auto other =
          F::load(x, (shape.rows - 1) * sample / kMoreSamples * shape.channels + channel);
      for (int v = 0; v < F::kWidth; ++v)
        origin[v] = fminf(fmaxf(fminf(origin[v], other[v]), 0), fmaxf(origin[v], other[v]));
    }
    return origin;
  }
  template <typename F>
  __device__ void add(typename F::Floats& sum, typename F::Floats& squares) const {
    const auto origin = origin_of<F>(first_channel<F>());
    for_each_row<F>(shape, x, nullptr,
                    [&](const auto& values, const auto& /*none*/, int64_t /*index*/) {
                      for (int v = 0; v < F::kWidth; ++v) {
                        const float distance = values[v] - origin[v];
                        sum[v] += distance;
                        squares[v] += distance * distance;
                      }
                    });
  }
  template <typename F>
  __device__ void finish(int64_t channel, float sum, float squares) const {
    const auto count = static_cast<float>(shape.rows);
    const float shift = sum / count;
    const float spread = squares / count - shift * shift;
    mean[channel] = origin_of<typename F::Single>(channel)[0] + shift;
    variance[channel] = spread < 0 ? 0 : spread;
  }
};

ENGINEBENCH_KERNEL track_moments(const TrackMoments args) {
  const int64_t i = thread_index();
  if (i >= args.channels) return;
  const float share = 1 - args.decay;
  args.running_mean[i] = args.decay * args.running_mean[i] + share * args.mean[i];
  args.running_variance[i] =
      args.decay * args.running_variance[i] + share * args.unbiasing * args.variance[i];
}

inline __device__ float inverse_deviation(const Normalizing& norm, int64_t channel) {
  return 1 / sqrtf(norm.variance[channel] + norm.epsilon);
}

// This thread's channels.
template <typename F>
struct Channels {
  __device__ explicit Channels(const Normalizing& norm)
      : mean(F::Wide::load(norm.mean, first_channel<F>())),
        beta(F::Wide::load(norm.beta, first_channel<F>())) {
    for (int v = 0; v < F::kWidth; ++v) {
      const int64_t channel = first_channel<F>() + v;
      gain[v] =
          inverse_deviation(norm, channel) * (norm.gamma != nullptr ? norm.gamma[channel] : 1);
    }
  }
  // One formula for both directions, which must agree on where the ReLU was active.
  __device__ float output(int v, float x) const {
    return F::round(fmaf(x - mean[v], gain[v], beta[v]));
  }
  __device__ float masked(bool relu, int v, float x, float dy) const {
    return !relu || output(v, x) > 0 ? dy : 0;
  }

  typename F::Floats mean;
  typename F::Floats beta;
  typename F::Floats gain;
};

template <typename F>
ENGINEBENCH_KERNEL batch_norm(const BatchNorm args) {
  const Normalizing& norm = args.norm;
  if (first_channel<F>() >= norm.shape.channels) return;
  const Channels<F> channels(norm);
  for_each_row<F>(norm.shape, norm.x, args.addend,
                  [&](const auto& x, const auto& addend, int64_t index) {
                    typename F::Floats y;
                    for (int v = 0; v < F::kWidth; ++v) {
                      y[v] = channels.output(v, x[v]) + addend[v];
                      if (norm.relu && y[v] < 0) y[v] = 0;
                    }
                    F::store(args.y, index, y);
                  });
}

struct GradientSums : BatchNormGrad {
  template <typename F>
  __device__ void add(typename F::Floats& sum, typename F::Floats& along_x) const {
    const Channels<F> channels(norm);
    for_each_row<F>(norm.shape, norm.x, dy,
                    [&](const auto& x, const auto& slopes, int64_t /*index*/) {
                      for (int v = 0; v < F::kWidth; ++v) {
                        const float slope = channels.masked(norm.relu, v, x[v], slopes[v]);
                        sum[v] += slope;
                        along_x[v] += slope * (x[v] - channels.mean[v]);
                      }
                    });
  }
  template <typename F>
  __device__ void finish(int64_t channel, float sum, float along_x) const {
    dbeta[channel] = sum;
    dgamma[channel] = along_x * inverse_deviation(norm, channel);
  }
};

template <typename F>
ENGINEBENCH_KERNEL batch_norm_grad(const BatchNormGrad args) {
  const Normalizing& norm = args.norm;
  const int64_t channel = first_channel<F>();
  if (channel >= norm.shape.channels) return;
  const Channels<F> channels(norm);
  auto mean_slope = F::Wide::load(args.dbeta, channel);
  auto trend = F::Wide::load(args.dgamma, channel);
  const float share = 1 / static_cast<float>(norm.shape.rows);
  for (int v = 0; v < F::kWidth; ++v) {
    mean_slope[v] *= share;
    trend[v] *= share * inverse_deviation(norm, channel + v);
  }
  for_each_row<F>(
      norm.shape, norm.x, args.dy, [&](const auto& x, const auto& slopes, int64_t index) {
        typename F::Floats dx;
        for (int v = 0; v < F::kWidth; ++v) {
          const float slope = channels.masked(norm.relu, v, x[v], slopes[v]);
          dx[v] = (slope - mean_slope[v] - trend[v] * (x[v] - channels.mean[v])) * channels.gain[v];
        }
        F::store(args.dx, index, dx);
      });
}

}  // namespace

void launch(const Moments& args, cudaStream_t stream) {
  launch_column_sums(MomentSums{args}, args.shape, args.scratch, stream);
}

void launch(const TrackMoments& args, cudaStream_t stream) {
  launch_threads(track_moments, args.channels, stream, args);
}

void launch(const BatchNorm& args, cudaStream_t stream) {
  const Columns& shape = args.norm.shape;
  with_form(shape.element, shape.channels, [&](auto form) {
    const ColumnGrid columns(shape, form.kWidth);
    launch_grid(batch_norm<decltype(form)>, columns.grid, columns.block, stream, args);
  });
}

void launch(const BatchNormGrad& args, cudaStream_t stream) {
  const Columns& shape = args.norm.shape;
  launch_column_sums(GradientSums{args}, shape, args.scratch, stream);
  with_form(shape.element, shape.channels, [&](auto form) {
    const ColumnGrid columns(shape, form.kWidth);
    launch_grid(batch_norm_grad<decltype(form)>, columns.grid, columns.block, stream, args);
  });
}

}  // namespace enginebench::cuda
