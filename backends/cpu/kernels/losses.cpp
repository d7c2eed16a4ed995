#include "backends/cpu/kernels/exponential.h"
#include "backends/cpu/kernels/vectors.h"

namespace enginebench::cpu::KERNEL_TARGET {
namespace {

float largest_of(const float* x, int64_t count) {
  float largest = x[0];
#pragma omp simd reduction(max : largest)
  for (int64_t i = 0; i < count; ++i) largest = x[i] > largest ? x[i] : largest;
  return largest;
}

void exponentiate(float* x, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) x[i] = bounded_exp(x[i]);
}

void softmax(const float* logits, float* y, int64_t rows, int64_t classes) {
  for (int64_t start = 0; start < rows * classes; start += classes) {
    const float largest = largest_of(logits + start, classes);
    for (int64_t i = start; i < start + classes; ++i) y[i] = logits[i] - largest;
  }
  exponentiate(y, rows * classes);  // across rows, which are often shorter than a vector
  for (float* row = y; row < y + rows * classes; row += classes) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < classes; ++i) sum += row[i];
    const float scale = 1 / sum;
    for (int64_t i = 0; i < classes; ++i) row[i] *= scale;
  }
}

double cross_entropy(const float* logits, const int32_t* labels, int64_t rows, int64_t classes) {
  double total = 0;
  for (int64_t row = 0; row < rows; ++row, logits += classes) {
    const float largest = largest_of(logits, classes);
    Floats sums{};
    for (int64_t start = 0; start < classes; start += kLanes) {
      float terms[kLanes];
      for (int64_t i = 0; i < kLanes; ++i) {
        terms[i] = start + i < classes ? logits[start + i] - largest : -__builtin_inff();
      }
      exponentiate(terms, kLanes);
      sums += load<Floats>(terms);
    }
    float sum = 0;
    for (int i = 0; i < kLanes; ++i) sum += sums[i];
    total += __builtin_logf(sum) + (largest - logits[labels[row]]);
  }
  return total;
}

void cross_entropy_grad(const float* logits, const int32_t* labels, float* dx, int64_t rows,
                        int64_t classes, float scale) {
  softmax(logits, dx, rows, classes);
  for (int64_t row = 0; row < rows; ++row) dx[row * classes + labels[row]] -= 1;
  for (int64_t i = 0; i < rows * classes; ++i) dx[i] *= scale;
}

// In blocks, so that the error of a float sum does not grow with the count.
template <typename Term>
double sum_of_squares(int64_t count, Term term) {
  constexpr int64_t kBlock = 1024;
  double total = 0;
  for (int64_t start = 0; start < count; start += kBlock) {
    const int64_t end = smaller(start + kBlock, count);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = start; i < end; ++i) sum += term(i) * term(i);
    total += sum;
  }
  return total;
}

double squared_error(const float* x, const float* target, int64_t count) {
  return sum_of_squares(count, [=](int64_t i) { return x[i] - target[i]; });
}

void squared_error_grad(const float* x, const float* target, float* dx, int64_t count,
                        float scale) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) dx[i] = 2 * scale * (x[i] - target[i]);
}

double sum_squares(const float* x, int64_t count) {
  return sum_of_squares(count, [=](int64_t i) { return x[i]; });
}

}  // namespace

LossKernels loss_kernels() {
  return {softmax,       cross_entropy,      cross_entropy_grad,
          squared_error, squared_error_grad, sum_squares};
}

}  // namespace enginebench::cpu::KERNEL_TARGET
