#pragma once

#include "backends/cpu/kernels/vectors.h"

// The matrices of Toom-Cook convolution, made at compile time. The points are 0, pairs p and -p,
// and infinity. A pair's two rows differ only in the signs of their odd columns.
namespace enginebench::cpu::KERNEL_TARGET {

template <int kRowCount, int kColumnCount>
struct Matrix {
  static constexpr int kRows = kRowCount;
  static constexpr int kColumns = kColumnCount;
  double at[kRows][kColumns] = {};
};

// The eighths that magnify rounding least: in F(4x4, 3x3), a quarter as much as 1 and 2 do.
constexpr double point(int points, int index) {
  constexpr double kPairs[][4] = {{1}, {0.75, 1.375}, {0.5, 1, 2}, {0.5, 0.875, 1.125, 2.25}};
  if (index == 0) return 0;
  return kPairs[points / 2 - 2][(index - 1) / 2] * (index % 2 == 1 ? 1 : -1);
}

// B^T: each row holds the polynomial whose roots are the other finite points.
template <int kPoints>
constexpr Matrix<kPoints, kPoints> input_matrix() {
  Matrix<kPoints, kPoints> matrix;
  for (int row = 0; row < kPoints; ++row) {
    auto& terms = matrix.at[row];
    terms[0] = 1;
    for (int root = 0; root < kPoints - 1; ++root) {
      for (int power = kPoints - 1; root != row && power >= 0; --power)
        terms[power] = (power > 0 ? terms[power - 1] : 0) - point(kPoints, root) * terms[power];
    }
  }
  return matrix;
}

// A: evaluates a polynomial at the points.
template <int kPoints, int kTerms>
constexpr Matrix<kPoints, kTerms> output_matrix() {
  Matrix<kPoints, kTerms> matrix;
  for (int row = 0; row < kPoints - 1; ++row) {
    for (int power = 0; power < kTerms; ++power)
      matrix.at[row][power] = power == 0 ? 1 : matrix.at[row][power - 1] * point(kPoints, row);
  }
  matrix.at[kPoints - 1][kTerms - 1] = 1;
  return matrix;
}

// G: the same, with the divisors of the interpolation, so that the other two are exact in fp32.
template <int kPoints, int kTerms>
constexpr Matrix<kPoints, kTerms> tap_matrix() {
  Matrix<kPoints, kTerms> matrix = output_matrix<kPoints, kTerms>();
  for (int row = 0; row < kPoints - 1; ++row) {
    for (int other = 0; other < kPoints - 1; ++other) {
      for (int power = 0; other != row && power < kTerms; ++power)
        matrix.at[row][power] /= point(kPoints, row) - point(kPoints, other);
    }
  }
  return matrix;
}

}  // namespace enginebench::cpu::KERNEL_TARGET
