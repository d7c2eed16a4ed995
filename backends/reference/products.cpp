#include "backends/reference/operations.h"

namespace enginebench::reference {
namespace {

// Calls visit(x index, weight index, y index) for each term of y = x * weights.
struct DenseTerms {
  const Shape& weights;
  const Shape& y;

  template <typename Visit>
  void operator()(Visit visit) const {
    const int64_t outputs = weights[0];
    const int64_t inputs = weights[1];
    for (int64_t n = 0; n < y[0]; ++n) {
      for (int64_t o = 0; o < outputs; ++o) {
        for (int64_t i = 0; i < inputs; ++i) visit(n * inputs + i, o * inputs + i, n * outputs + o);
      }
    }
  }
};

struct ConvTerms {
  const Window& window;
  const Shape& x;
  const Shape& y;

  template <typename Visit>
  void operator()(Visit visit) const {
    const int64_t taps = window.taps();
    const int64_t inputs = x[3];
    const int64_t outputs = y[3];
    for (int64_t pixel = 0; pixel < y[0] * y[1] * y[2]; ++pixel) {
      const int64_t n = pixel / (y[1] * y[2]);
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t h = window.height.source(pixel / y[2] % y[1], tap / window.width.size);
        const int64_t w = window.width.source(pixel % y[2], tap % window.width.size);
        if (h < 0 || h >= x[1] || w < 0 || w >= x[2]) continue;
        const int64_t source = ((n * x[1] + h) * x[2] + w) * inputs;
        for (int64_t o = 0; o < outputs; ++o) {
          for (int64_t i = 0; i < inputs; ++i) {
            visit(source + i, (o * inputs + i) * taps + tap, pixel * outputs + o);
          }
        }
      }
    }
  }
};

enum class Result { y, dx, dw };

// The three directions sum the same terms, each into another of the three tensors.
template <Result kResult, typename Terms>
void contract(const Terms& terms, const Call& call) {
  const auto a = call.in[0].floats();
  const auto b = call.in[1].floats();
  const auto result = call.out[0].floats();
  std::vector<double> sums(result.size());
  terms([&](int64_t x, int64_t w, int64_t y) {
    if constexpr (kResult == Result::y) sums[y] += double{a[x]} * b[w];
    if constexpr (kResult == Result::dx) sums[x] += double{a[y]} * b[w];
    if constexpr (kResult == Result::dw) sums[w] += double{a[x]} * b[y];
  });
  for (size_t i = 0; i < result.size(); ++i) result[i] = static_cast<float>(sums[i]);
}

}  // namespace

void run(const op::Dense& /*op*/, const Call& call) {
  contract<Result::y>(DenseTerms{call.in[1].shape, call.out[0].shape}, call);
}

void run(const op::DenseGradInput& /*op*/, const Call& call) {
  contract<Result::dx>(DenseTerms{call.in[1].shape, call.in[0].shape}, call);
}

void run(const op::DenseGradWeights& /*op*/, const Call& call) {
  contract<Result::dw>(DenseTerms{call.out[0].shape, call.in[1].shape}, call);
}

void run(const op::Conv& op, const Call& call) {
  contract<Result::y>(ConvTerms{op.window, call.in[0].shape, call.out[0].shape}, call);
}

void run(const op::ConvGradInput& op, const Call& call) {
  contract<Result::dx>(ConvTerms{op.window, call.out[0].shape, call.in[0].shape}, call);
}

void run(const op::ConvGradWeights& op, const Call& call) {
  contract<Result::dw>(ConvTerms{op.window, call.in[0].shape, call.in[1].shape}, call);
}

}  // namespace enginebench::reference
