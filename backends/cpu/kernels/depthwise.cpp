#include "backends/cpu/kernels/vectors.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

template <int kValue>
struct Count {
  static constexpr int kIs = kValue;
};

template <int kTaps = 1, typename Body>
INLINE inline void with_taps(int64_t taps, Body body) {
  if constexpr (kTaps < kMostLineTaps) {
    if (taps != kTaps) return with_taps<kTaps + 1>(taps, body);
  }
  body(Count<kTaps>{});
}

// Calls body(tap, pixel, source value) for each product of a line, within a block of pixels.
template <typename Vector, int kPixels, int kTaps, typename Body>
INLINE inline void for_each_product(const float* source, int64_t stride, Body body) {
  unrolled<kPixels + kTaps - 1>([&](int i) INLINE {
    const auto value = load<Vector>(source);
    source += stride;
    asm("" : "+r"(source));  // one pointer, and no table of offsets on the stack
    unrolled<kTaps>([&](int tap) INLINE {
      if (i >= tap && i - tap < kPixels) body(tap, i - tap, value);
    });
  });
}

// Calls body(a Count of pixels, a vector of the width to use, first pixel, first channel) all over
// the row. Seven pixels divide the usual widths, and fit into 16 registers with seven taps.
template <typename Body>
INLINE inline void for_each_block(const DepthwiseRow& row, Body body) {
  int64_t pixel = 0;
  const auto blocks_of = [&](auto pixels) INLINE {
    for (; pixel + pixels.kIs <= row.pixels; pixel += pixels.kIs) {
      int64_t channel = 0;
      for (; channel + kLanes <= row.channels; channel += kLanes)
        body(pixels, Floats{}, pixel, channel);
      if constexpr (kGranule < kLanes) {
        if (channel + kGranule <= row.channels) body(pixels, Granule{}, pixel, channel);
      }
    }
  };
  blocks_of(Count<7>{});
  blocks_of(Count<2>{});
  blocks_of(Count<1>{});
  for (pixel = 0; pixel < row.pixels && row.channels % kGranule != 0; ++pixel) {
    for (int64_t channel = row.channels / kGranule * kGranule; channel < row.channels; ++channel)
      body(Count<1>{}, 0.0F, pixel, channel);
  }
}

void convolve(const DepthwiseRow& given, const float* weights, const Epilogue& finish,
              float* result) {
  const DepthwiseRow row = given;  // copies that the stores cannot alias
  const Epilogue epilogue = finish;
  for_each_block(row, [&](auto pixels, auto zero, int64_t pixel, int64_t channel) INLINE {
    using Vector = decltype(zero);
    constexpr int kPixels = pixels.kIs;
    Vector sums[kPixels] = {};
    const float* source = row.source + pixel * row.source_stride + channel;
    for (const TapLine* line = row.lines; line != row.lines + row.line_count; ++line) {
      with_taps(line->taps, [&](auto taps) INLINE {
        Vector factors[taps.kIs];
        unrolled<taps.kIs>([&](int tap) INLINE {
          factors[tap] =
              load<Vector>(weights + line->weights + tap * line->weights_stride + channel);
        });
        for_each_product<Vector, kPixels, taps.kIs>(
            source + line->source, row.source_stride,
            [&](int tap, int i, Vector value) INLINE { sums[i] += factors[tap] * value; });
      });
    }
    const auto each_in = [&](auto* values, int64_t stride, auto body) INLINE {
      values += pixel * stride + channel;
      unrolled<kPixels>([&](int i) INLINE {
        asm("" : "+r"(values));
        body(sums[i], values);
        values += stride;
      });
    };
    finish_block(epilogue, result, row.result_stride, each_in);
    each_in(result, row.result_stride, [&](Vector sum, float* at) INLINE {
      __builtin_prefetch(at + 2 * kPixels * row.result_stride, 1, 2);
      store(at, sum);
    });
  });
}

void correlate(const DepthwiseRow& given, const float* factors, float* sums) {
  const DepthwiseRow row = given;
  for_each_block(row, [&](auto pixels, auto zero, int64_t pixel, int64_t channel) INLINE {
    using Vector = decltype(zero);
    constexpr int kPixels = pixels.kIs;
    Vector own[kPixels];
    unrolled<kPixels>([&](int i) INLINE {
      own[i] = load<Vector>(factors + (pixel + i) * row.result_stride + channel);
    });
    const float* source = row.source + pixel * row.source_stride + channel;
    for (const TapLine* line = row.lines; line != row.lines + row.line_count; ++line) {
      with_taps(line->taps, [&](auto taps) INLINE {
        float* first = sums + line->weights + channel;
        const int64_t stride = line->weights_stride;
        Vector parts[taps.kIs];
        unrolled<taps.kIs>([&](int tap)
                               INLINE { parts[tap] = load<Vector>(first + tap * stride); });
        for_each_product<Vector, kPixels, taps.kIs>(source + line->source, row.source_stride,
                                                    [&](int tap, int i, Vector value)
                                                        INLINE { parts[tap] += own[i] * value; });
        unrolled<taps.kIs>([&](int tap) INLINE { store(first + tap * stride, parts[tap]); });
      });
    }
  });
}

}  // namespace

DepthwiseKernels depthwise_kernels() { return {convolve, correlate}; }

}  // namespace enginebench::cpu::KERNEL_TARGET
