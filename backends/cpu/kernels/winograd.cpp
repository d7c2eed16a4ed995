#include "backends/cpu/kernels/winograd_matrices.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

// The loops below unroll, and so the zeros and ones of a matrix cost nothing.
template <typename Vector>
INLINE inline void add_term(Vector& sum, double factor, Vector value) {
  if (factor != 0) sum += static_cast<float>(factor) * value;
}

// Adding to -0 changes no value, so the compiler drops the first addition.
template <typename Vector>
constexpr Vector kNothing = -Vector{};

// Multiplies by a matrix: get(column) gives the values, and put(row, value) takes the results in
// order.
template <auto kMatrix>
struct Expand {
  static constexpr int kFrom = kMatrix.kColumns;
  static constexpr int kTo = kMatrix.kRows;

  template <typename Vector, typename Get, typename Put>
  INLINE static void apply(Get get, Put put) {
    Vector values[kFrom];
    unrolled<kFrom>([&](int i) INLINE { values[i] = get(i); });
    const auto sum = [&](int row, int parity) INLINE {
      Vector total = kNothing<Vector>;
      unrolled<kFrom>([&](int i) INLINE {
        const int column = kFrom - 1 - i;
        if (column % 2 == parity) add_term(total, kMatrix.at[row][column], values[column]);
      });
      return total;
    };
    put(0, sum(0, 0) + sum(0, 1));
    unrolled<kTo / 2 - 1>([&](int pair) INLINE {
      const Vector even = sum(2 * pair + 1, 0);
      const Vector odd = sum(2 * pair + 1, 1);
      put(2 * pair + 1, even + odd);
      put(2 * pair + 2, even - odd);
    });
    put(kTo - 1, sum(kTo - 1, 0) + sum(kTo - 1, 1));
  }
};

// Multiplies by its transpose.
template <auto kMatrix>
struct Contract {
  static constexpr int kFrom = kMatrix.kRows;
  static constexpr int kTo = kMatrix.kColumns;

  template <typename Vector, typename Get, typename Put>
  INLINE static void apply(Get get, Put put) {
    Vector by_parity[2][kFrom / 2 - 1];
    unrolled<kFrom / 2 - 1>([&](int pair) INLINE {
      const Vector positive = get(2 * pair + 1);
      const Vector negative = get(2 * pair + 2);
      by_parity[0][pair] = positive + negative;
      by_parity[1][pair] = positive - negative;
    });
    unrolled<kTo>([&](int column) INLINE {
      Vector total = kNothing<Vector>;
      if (column == 0) add_term(total, kMatrix.at[0][0], get(0));
      if (column == kTo - 1) total += get(kFrom - 1);
      unrolled<kFrom / 2 - 1>([&](int pair) INLINE {
        add_term(total, kMatrix.at[2 * pair + 1][column], by_parity[column % 2][pair]);
      });
      put(column, total);
    });
  }
};

template <typename Map, int kAxes, typename Vector, typename Get, typename Put>
INLINE inline void apply_to_patch(Get get, Put put) {
  if constexpr (kAxes == 1) {
    Map::template apply<Vector>(get, put);
  } else {
    Vector halfway[Map::kTo][Map::kFrom];
    unrolled<Map::kFrom>([&](int column) INLINE {
      Map::template apply<Vector>([&](int row) INLINE { return get(row * Map::kFrom + column); },
                                  [&](int row, Vector value)
                                      INLINE { halfway[row][column] = value; });
    });
    unrolled<Map::kTo>([&](int row) INLINE {
      Map::template apply<Vector>([&](int column) INLINE { return halfway[row][column]; },
                                  [&](int column, Vector value)
                                      INLINE { put(row * Map::kTo + column, value); });
    });
  }
}

// Calls body(a zero of the vector's type, channel, the values at its first point) for some channels
// of a patch.
template <typename Body>
INLINE inline void for_each_vector(float* run, int64_t in_run, int64_t channels,
                                   const Points& points, Body body) {
  for (int64_t channel = 0; channel < channels;) {
    int64_t width = kLanes;
    if (kGranule == kLanes || (channel + kLanes <= channels && in_run + kLanes <= points.run)) {
      body(Floats{}, channel, run + in_run);
    } else if constexpr (kGranule != kLanes) {
      body(Granule{}, channel, run + in_run);
      width = kGranule;
    }
    channel += width;
    in_run += width;
    if (in_run == points.run) in_run = 0, run += points.run_stride;
  }
}

INLINE inline bool has(uint64_t present, int cell) {
  return __builtin_expect(static_cast<int64_t>((present >> static_cast<unsigned>(cell)) & 1U), 1) !=
         0;
}

// Keeps the compiler from working out, and spilling, a value for each point ahead of the loop.
template <typename T>
INLINE inline T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

// A cell that is not present is read from these. A branch would keep products and sums from fusing.
constexpr int64_t kChannelsAtOnce = 256;
alignas(64) constexpr float kZeros[kChannelsAtOnce] = {};

template <typename Map, int kAxes, bool kSums>
void to_points(const float* cells, const Patches patches, const Points to, float* sums) {
  constexpr int kCells = kAxes == 1 ? Map::kFrom : Map::kFrom * Map::kFrom;
  for (int64_t first = 0; first < patches.channels; first += kChannelsAtOnce) {
    float* const run = to.data + (to.first_column + first) / to.run * to.run_stride;
    const int64_t in_run = (to.first_column + first) % to.run;
    for (int64_t index = 0; index < patches.count; ++index) {
      const Patch patch = patches.patches[index];
      const float* places[kCells];
      for (int cell = 0; cell < kCells; ++cell) {
        places[cell] = has(patch.present, cell)
                           ? cells + (patch.offset + first + patches.cell_offsets[cell])
                           : kZeros;
      }
      for_each_vector(
          run + index * to.patch_stride, in_run, smaller(patches.channels - first, kChannelsAtOnce),
          to, [&]<typename Vector>(Vector /*zero*/, int64_t channel, float* values) INLINE {
            const float* const* from = opaque(+places);
            Vector total = kNothing<Vector>;
            apply_to_patch<Map, kAxes, Vector>(
                [&](int cell) INLINE {
                  const auto value = load<Vector>(from[cell] + channel);
                  if constexpr (kSums) total += value;
                  return value;
                },
                [&](int /*point*/, Vector value) INLINE {
                  store(values, value);
                  values = opaque(values + to.point_stride);
                });
            if (kSums && sums != nullptr)
              store(sums + first + channel, load<Vector>(sums + first + channel) + total);
          });
    }
  }
}

// finish(value, its offset among the cells, channel) stores a result.
template <typename Map, int kAxes, typename Finish>
INLINE inline void to_cells(const Points from, const Patches patches, Finish finish) {
  float* const run = from.data + from.first_column / from.run * from.run_stride;
  const int64_t in_run = from.first_column % from.run;
  for (int64_t index = 0; index < patches.count; ++index) {
    const Patch patch = patches.patches[index];
    for_each_vector(
        run + index * from.patch_stride, in_run, patches.channels, from,
        [&]<typename Vector>(Vector /*zero*/, int64_t channel, const float* values) INLINE {
          const int64_t stride = opaque(from.point_stride);
          const uint64_t present = opaque(patch.present);
          apply_to_patch<Map, kAxes, Vector>(
              [&](int point) INLINE { return load<Vector>(values + point * stride); },
              [&](int cell, Vector value) INLINE {
                if (has(present, cell))
                  finish(value, patch.offset + channel + patches.cell_offsets[cell], channel);
              });
        });
  }
}

template <int kIndex>
struct Form {
  static constexpr WinogradForm kForm = kWinogradForms[kIndex];
  static constexpr int kPoints = kForm.outputs + kForm.taps - 1;
  static constexpr auto kInputs = input_matrix<kPoints>();
  static constexpr auto kTaps = tap_matrix<kPoints, kForm.taps>();
  static constexpr auto kOutputs = output_matrix<kPoints, kForm.outputs>();

  static void from_inputs(const float* cells, const Patches& patches, const Points& to) {
    to_points<Expand<kInputs>, kForm.axes, false>(cells, patches, to, nullptr);
  }
  static void from_taps(const float* cells, const Patches& patches, const Points& to) {
    to_points<Expand<kTaps>, kForm.axes, false>(cells, patches, to, nullptr);
  }
  static void from_outputs(const float* cells, const Patches& patches, const Points& to,
                           float* sums) {
    to_points<Expand<kOutputs>, kForm.axes, true>(cells, patches, to, sums);
  }
  static void to_outputs(const Points& from, const Patches& patches, float* cells,
                         const Epilogue& epilogue) {
    to_cells<Contract<kOutputs>, kForm.axes>(
        from, patches, [cells, epilogue](auto value, int64_t offset, int64_t channel) INLINE {
          store(cells + offset, finished(epilogue, value, offset, channel));
        });
  }
  static void to_taps(const Points& from, const Patches& patches, float* cells, bool accumulate) {
    to_cells<Contract<kTaps>, kForm.axes>(
        from, patches, [=](auto value, int64_t offset, int64_t /*channel*/) INLINE {
          if (accumulate) value += load<decltype(value)>(cells + offset);
          store(cells + offset, value);
        });
  }
};

template <int kIndex>
WinogradKernels find(int form) {
  if constexpr (kIndex + 1 < kWinogradFormCount) {
    if (form != kIndex) return find<kIndex + 1>(form);
  }
  using F = Form<kIndex>;
  return {F::from_inputs, F::from_taps, F::from_outputs, F::to_outputs, F::to_taps};
}

}  // namespace

WinogradKernels winograd_kernels(int form) { return find<0>(form); }

}  // namespace enginebench::cpu::KERNEL_TARGET
