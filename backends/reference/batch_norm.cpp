#include <cmath>

#include "backends/reference/operations.h"

namespace enginebench::reference {
namespace {

// One channel of a batch norm whose x is input `first` of the call.
struct Channel {
  Channel(const Call& call, size_t first, size_t channel, float epsilon, bool has_gamma)
      : x(call.in[first].floats()),
        mean(call.in[first + 1].floats()[channel]),
        deviation(std::sqrt(double{call.in[first + 2].floats()[channel]} + epsilon)),
        beta(call.in[first + 3].floats()[channel]),
        gamma(has_gamma ? call.in[first + 4].floats()[channel] : 1) {}

  double normalized(size_t i) const { return (x[i] - mean) / deviation; }

  std::span<const float> x;
  double mean;
  double deviation;
  double beta;
  double gamma;
};

}  // namespace

void run(const op::Moments& /*op*/, const Call& call) {
  const auto x = call.in[0].floats();
  const size_t channels = call.in[0].shape.back();
  const auto count = static_cast<double>(pixel_count(call.in[0].shape));
  for (size_t channel = 0; channel < channels; ++channel) {
    double mean = 0;
    double variance = 0;
    for (size_t i = channel; i < x.size(); i += channels) mean += x[i] / count;
    for (size_t i = channel; i < x.size(); i += channels)
      variance += std::pow(x[i] - mean, 2) / count;
    call.out[0].floats()[channel] = static_cast<float>(mean);
    call.out[1].floats()[channel] = static_cast<float>(variance);
  }
}

void run(const op::TrackMoments& op, const Call& call) {
  for (size_t moment = 0; moment < 2; ++moment) {
    const auto running = call.in[2 + moment].floats();
    for (size_t i = 0; i < running.size(); ++i) {
      const double sample = call.in[moment].floats()[i] * (moment == 1 ? op.unbiasing() : 1);
      running[i] = static_cast<float>(double{op.decay} * running[i] + (1.0 - op.decay) * sample);
    }
  }
}

void run(const op::BatchNorm& op, const Call& call) {
  const auto y = call.out[0].floats();
  const size_t channels = call.in[0].shape.back();
  for (size_t index = 0; index < channels; ++index) {
    const Channel channel(call, 0, index, op.epsilon, op.gamma);
    for (size_t i = index; i < y.size(); i += channels) {
      y[i] = static_cast<float>(channel.normalized(i) * channel.gamma + channel.beta);
    }
  }
}

void run(const op::BatchNormGrad& op, const Call& call) {
  const auto dy = call.in[0].floats();
  const size_t channels = call.in[0].shape.back();
  const auto count = static_cast<double>(pixel_count(call.in[0].shape));
  for (size_t index = 0; index < channels; ++index) {
    const Channel channel(call, 1, index, op.epsilon, op.gamma);
    double dbeta = 0;
    double dgamma = 0;
    for (size_t i = index; i < dy.size(); i += channels) {
      dbeta += dy[i];
      dgamma += dy[i] * channel.normalized(i);
    }
    for (size_t i = index; i < dy.size(); i += channels) {
      const double centred = dy[i] - (dbeta + dgamma * channel.normalized(i)) / count;
      call.out[0].floats()[i] = static_cast<float>(centred * channel.gamma / channel.deviation);
    }
    call.out[1].floats()[index] = static_cast<float>(dbeta);
    if (op.gamma) call.out[2].floats()[index] = static_cast<float>(dgamma);
  }
}

}  // namespace enginebench::reference
