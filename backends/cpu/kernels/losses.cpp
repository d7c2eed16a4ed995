#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/kernels/simd_math.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

float largest_of(const float* x, int64_t count) {
  return row_max(count, [=](auto z, int64_t i) INLINE { return at(z, x, i); });
}

// In blocks, so that the error of a float sum does not grow with the count.
constexpr int64_t kBlock = 1024;

double sum_of(const float* x, int64_t count) {
  double total = 0;
  for (int64_t start = 0; start < count; start += kBlock) {
    total += row_sum(smaller(kBlock, count - start),
                     [=](auto z, int64_t i) INLINE { return at(z, x, start + i); });
  }
  return total;
}

void exponentiate(float* x, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) x[i] = bounded_exp(x[i]);
}

// A block of rows with few classes, as those of a mask's pixels. Each row takes a lane.
struct NarrowRows {
  static constexpr int64_t kMostClasses = 8;
  static constexpr int64_t kRows = 64;

  static bool suits(int64_t rows, int64_t classes) {
    return classes <= kMostClasses && rows >= kRows;
  }

  // The last row fills the lanes that are left.
  NarrowRows(const float* logits, int64_t rows, int64_t classes) {
    for (int64_t c = 0; c < classes; ++c) {
      for (int64_t r = 0; r < rows; ++r) terms[c][r] = logits[r * classes + c];
      for (int64_t r = rows; r < kRows; ++r) terms[c][r] = terms[c][rows - 1];
    }
    for (int64_t r = 0; r < kRows; ++r) largest[r] = logits[(r < rows ? r : rows - 1) * classes];
    for (int64_t c = 1; c < classes; ++c) {
#pragma omp simd
      for (int64_t r = 0; r < kRows; ++r)
        largest[r] = terms[c][r] > largest[r] ? terms[c][r] : largest[r];
    }
    for (int64_t c = 0; c < classes; ++c) {
#pragma omp simd
      for (int64_t r = 0; r < kRows; ++r) {
        terms[c][r] = bounded_exp(terms[c][r] - largest[r]);
        sums[r] += terms[c][r];
      }
    }
  }

  float terms[kMostClasses][kRows];  // e^(logit - largest)
  float largest[kRows];
  float sums[kRows] = {};
};

void narrow_softmax(const float* logits, float* y, int64_t rows, int64_t classes, float scale) {
  for (int64_t first = 0; first < rows; first += NarrowRows::kRows) {
    const int64_t count = smaller(NarrowRows::kRows, rows - first);
    NarrowRows block(logits + first * classes, count, classes);
    for (float& sum : block.sums) sum = scale / sum;
    for (int64_t c = 0; c < classes; ++c) {
      for (int64_t r = 0; r < count; ++r)
        y[(first + r) * classes + c] = block.terms[c][r] * block.sums[r];
    }
  }
}

// Rows are often shorter than a vector, so a block of them is exponentiated as one.
void scaled_softmax(const float* logits, float* y, int64_t rows, int64_t classes, float scale) {
  if (NarrowRows::suits(rows, classes)) return narrow_softmax(logits, y, rows, classes, scale);
  const int64_t block = (kBlock / classes + 1) * classes;
  for (int64_t first = 0; first < rows * classes; first += block) {
    const int64_t end = smaller(first + block, rows * classes);
    for (int64_t start = first; start < end; start += classes) {
      const float largest = largest_of(logits + start, classes);
#pragma omp simd
      for (int64_t i = start; i < start + classes; ++i) y[i] = logits[i] - largest;
    }
    exponentiate(y + first, end - first);
    for (float* row = y + first; row < y + end; row += classes) {
      const float factor = scale / static_cast<float>(sum_of(row, classes));
      for (int64_t i = 0; i < classes; ++i) row[i] *= factor;
    }
  }
}

void softmax(const float* logits, float* y, int64_t rows, int64_t classes) {
  scaled_softmax(logits, y, rows, classes, 1);
}

INLINE inline double row_loss(const LabelledRows& in, int64_t row, float largest, float log_sum) {
  const float* logits = in.logits + row * in.classes;
  const float label = logits[in.labels[row]];
  const double plain = log_sum + (largest - label);
  if (in.smoothing == 0) return plain;
  return plain +
         in.smoothing * (label - sum_of(logits, in.classes) / static_cast<double>(in.classes));
}

double narrow_cross_entropy(const LabelledRows& in) {
  double total = 0;
  for (int64_t first = 0; first < in.rows; first += NarrowRows::kRows) {
    const int64_t count = smaller(NarrowRows::kRows, in.rows - first);
    NarrowRows block(in.logits + first * in.classes, count, in.classes);
    for (float& sum : block.sums) sum = SimdMath::log(sum);
    for (int64_t r = 0; r < count; ++r) {
      if (in.labels[first + r] >= 0)
        total += row_loss(in, first + r, block.largest[r], block.sums[r]);
    }
  }
  return total;
}

double cross_entropy(const LabelledRows& in) {
  if (NarrowRows::suits(in.rows, in.classes)) return narrow_cross_entropy(in);
  double total = 0;
  for (int64_t row = 0; row < in.rows; ++row) {
    if (in.labels[row] < 0) continue;
    const float* logits = in.logits + row * in.classes;
    const float largest = largest_of(logits, in.classes);
    double sum = 0;
    for (int64_t start = 0; start < in.classes; start += kBlock) {
      const int64_t count = smaller(kBlock, in.classes - start);
      const int64_t padded = (count + kLanes - 1) / kLanes * kLanes;
      alignas(64) float terms[kBlock];
      store(terms + padded - kLanes, Floats{} - __builtin_inff());
      for (int64_t i = 0; i < count; ++i) terms[i] = logits[start + i] - largest;
      exponentiate(terms, padded);
      sum += sum_of(terms, padded);
    }
    total += row_loss(in, row, largest, __builtin_logf(static_cast<float>(sum)));
  }
  return total;
}

void cross_entropy_grad(const LabelledRows& in, float* dx, float scale) {
  const int64_t classes = in.classes;
  const float spread = scale * in.smoothing / static_cast<float>(classes);
  scaled_softmax(in.logits, dx, in.rows, classes, scale);
  for (int64_t row = 0; row < in.rows; ++row, dx += classes) {
    if (in.labels[row] < 0) {
      __builtin_memset(dx, 0, classes * sizeof(float));
      continue;
    }
    dx[in.labels[row]] -= scale * (1 - in.smoothing);
    for (int64_t i = 0; i < (in.smoothing > 0 ? classes : 0); ++i) dx[i] -= spread;
  }
}

template <typename Term>
double sum_of_terms(int64_t count, Term term) {
  double total = 0;
  for (int64_t start = 0; start < count; start += kBlock) {
    const int64_t end = smaller(start + kBlock, count);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = start; i < end; ++i) sum += term(i);
    total += sum;
  }
  return total;
}

double squared_error(const float* x, const float* target, int64_t count) {
  return sum_of_terms(count, [=](int64_t i) { return (x[i] - target[i]) * (x[i] - target[i]); });
}

void squared_error_grad(const float* x, const float* target, float* dx, int64_t count,
                        float scale) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) dx[i] = 2 * scale * (x[i] - target[i]);
}

// The large parts cancel first, so that a sure and right logit keeps its small loss.
double binary_cross_entropy(const float* logits, const float* target, int64_t count) {
  return sum_of_terms(count, [=](int64_t i) INLINE {
    const float x = logits[i];
    return x * ((x > 0 ? 1.0F : 0.0F) - target[i]) + SimdMath::softplus(-__builtin_fabsf(x));
  });
}

void binary_cross_entropy_grad(const float* logits, const float* target, float* dx, int64_t count,
                               float scale) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) dx[i] = scale * (SimdMath::sigmoid(logits[i]) - target[i]);
}

double sum_squares(const float* x, int64_t count) {
  return sum_of_terms(count, [=](int64_t i) { return x[i] * x[i]; });
}

}  // namespace

LossKernels loss_kernels() {
  return {softmax,
          cross_entropy,
          cross_entropy_grad,
          squared_error,
          squared_error_grad,
          binary_cross_entropy,
          binary_cross_entropy_grad,
          sum_squares};
}

}  // namespace enginebench::cpu::KERNEL_TARGET
