#pragma once

// The elementwise functions. The reference, SIMD and CUDA code each instantiate this one table with
// a `Math` of their own, which has the type `Real` and the functions of DoubleMath in function.h.
// nvcc compiles this header too, as C++17.
#ifdef __CUDACC__
#define ENGINEBENCH_DEVICE __device__
#else
#define ENGINEBENCH_DEVICE
#endif

namespace enginebench {

// What a formula sees of one element.
template <typename Real>
struct Operands {
  Real a;   // the first operand
  Real b;   // the second, of a binary function
  Real y;   // for a gradient: the function's value
  Real dy;  // and the gradient that arrives at it
  Real c;   // the node's constant
};

// What a gradient reads beside dy, which training therefore has to keep.
enum Reads : unsigned { kOnlyDy = 0, kA = 1, kB = 2, kY = 4, kIsDyItself = 8, kIsZero = 16 };

// Calls row(name, value, what a's gradient reads, that gradient), with two more for b if the
// function is binary. A NaN must stay one, so that divergence reaches the loss, unless the function
// compares or selects.
template <typename Math, typename Row>
ENGINEBENCH_DEVICE void for_each_function(Row& row) {
  using T = typename Math::Real;
  using V = Operands<T>;
  struct Parts {
    static ENGINEBENCH_DEVICE T at_most(T x, T most) { return x > most ? most : x; }
    static ENGINEBENCH_DEVICE T clamp(T x, T most) { return at_most(x < 0 ? 0 : x, most); }
    static ENGINEBENCH_DEVICE T ramp(T x) { return clamp(x * T(1 / 6.0) + T(0.5), 1); }
    // Of x * sigmoid(u), given x times the slope of u.
    static ENGINEBENCH_DEVICE T swish_slope(T u, T x_du) {
      const T s = Math::sigmoid(u);
      return s + x_du * s * (1 - s);
    }
    // With one argument, the two can share their exponential.
    static ENGINEBENCH_DEVICE T argument(T x) { return x * T(-0.70710678119); }
    static ENGINEBENCH_DEVICE T normal_cdf(T x) { return Math::erfc(argument(x)) / 2; }
    static ENGINEBENCH_DEVICE T normal_pdf(T x) {
      return Math::exp(-argument(x) * argument(x)) * T(0.3989422804);
    }
    // With a weight of 1, twice the argument of the tanh in GELU's approximation.
    static ENGINEBENCH_DEVICE T cubic(T x, T weight) {
      return T(1.5957691216) * x * (1 + weight * T(0.044715) * x * x);
    }
  };
  const auto zero = [](V /*v*/) { return T(0); };
  // clang-format off
  row("add",          [](V v) { return v.a + v.b; },
      kIsDyItself,    [](V v) { return v.dy; },
      kIsDyItself,    [](V v) { return v.dy; });
  row("subtract",     [](V v) { return v.a - v.b; },
      kIsDyItself,    [](V v) { return v.dy; },
      kOnlyDy,        [](V v) { return -v.dy; });
  row("multiply",     [](V v) { return v.a * v.b; },
      kB,             [](V v) { return v.dy * v.b; },
      kA,             [](V v) { return v.dy * v.a; });
  row("divide",       [](V v) { return v.a / v.b; },
      kB,             [](V v) { return v.dy / v.b; },
      kB | kY,        [](V v) { return -v.dy * v.y / v.b; });
  row("minimum",      [](V v) { return v.b < v.a || v.b != v.b ? v.b : v.a; },
      kA | kB,        [](V v) { return v.b < v.a ? 0 : v.dy; },
      kA | kB,        [](V v) { return v.b < v.a ? v.dy : 0; });
  row("scale",        [](V v) { return v.a * v.c; },
      kOnlyDy,        [](V v) { return v.dy * v.c; });
  row("exp",          [](V v) { return Math::exp(v.a); },
      kY,             [](V v) { return v.dy * v.y; });
  row("sqrt",         [](V v) { return Math::sqrt(v.a); },
      kY,             [](V v) { return v.dy / (2 * v.y); });
  row("relu",         [](V v) { return v.a < 0 ? 0 : v.a; },
      kY,             [](V v) { return v.y > 0 ? v.dy : 0; });
  row("relu6",        [](V v) { return Parts::clamp(v.a, 6); },
      kY,             [](V v) { return v.y > 0 && v.y < 6 ? v.dy : 0; });
  row("leaky_relu",   [](V v) { return v.a > 0 ? v.a : v.a * v.c; },
      kA,             [](V v) { return v.a > 0 ? v.dy : v.dy * v.c; });
  row("tanh",         [](V v) { return Math::tanh(v.a); },
      kY,             [](V v) { return v.dy * (1 - v.y * v.y); });
  row("sigmoid",      [](V v) { return Math::sigmoid(v.a); },
      kY,             [](V v) { return v.dy * v.y * (1 - v.y); });
  row("silu",         [](V v) { return v.a * Math::sigmoid(v.a); },
      kA,             [](V v) { return v.dy * Parts::swish_slope(v.a, v.a); });
  row("gelu",         [](V v) { return v.a * Parts::normal_cdf(v.a); },
      kA,             [](V v) { return v.dy * (Parts::normal_cdf(v.a) +
                                               v.a * Parts::normal_pdf(v.a)); });
  row("gelu_tanh",    [](V v) { return v.a * Math::sigmoid(Parts::cubic(v.a, 1)); },
      kA,             [](V v) { return v.dy * Parts::swish_slope(Parts::cubic(v.a, 1),
                                                                 Parts::cubic(v.a, 3)); });
  row("hard_sigmoid", [](V v) { return Parts::ramp(v.a); },
      kA,             [](V v) { return v.a > -3 && v.a < 3 ? v.dy * T(1 / 6.0) : 0; });
  row("hard_swish",   [](V v) { return v.a * Parts::ramp(v.a); },
      kA,             [](V v) { return v.a <= -3 ? 0 : v.a < 3 ? v.dy * (v.a * T(1 / 3.0) + T(0.5))
                                                           : v.dy; });
  row("softplus",     [](V v) { return Math::softplus(v.a); },
      kA,             [](V v) { return v.dy * Math::sigmoid(v.a); });
  row("elu",          [](V v) { return v.a > 0 ? v.a : v.c * Math::expm1(v.a); },
      kA,             [](V v) { return v.a > 0 ? v.dy : v.dy * v.c * Math::exp(v.a); });
  row("shift",        [](V v) { return v.a + v.c; },
      kIsDyItself,    [](V v) { return v.dy; });
  row("abs",          [](V v) { return v.a <= 0 ? 0 - v.a : v.a; },
      kA,             [](V v) { return v.a > 0 ? v.dy : v.a < 0 ? -v.dy : 0; });
  row("log",          [](V v) { return Math::log(v.a); },
      kA,             [](V v) { return v.dy / v.a; });
  row("erf",          [](V v) { return Math::erf(v.a); },
      kA,             [](V v) { return v.dy * Math::exp(-v.a * v.a) * T(1.1283791671); });
  row("sin",          [](V v) { return Math::sin(v.a); },
      kA,             [](V v) { return v.dy * Math::cos(v.a); });
  row("cos",          [](V v) { return Math::cos(v.a); },
      kA,             [](V v) { return -v.dy * Math::sin(v.a); });
  row("floor",        [](V v) { return Math::floor(v.a); },
      kIsZero,        zero);
  row("maximum",      [](V v) { return v.b > v.a || v.b != v.b ? v.b : v.a; },
      kA | kB,        [](V v) { return v.b > v.a ? 0 : v.dy; },
      kA | kB,        [](V v) { return v.b > v.a ? v.dy : 0; });
  row("power",        [](V v) { return Math::pow(v.a, v.b); },
      kA | kB,        [](V v) { return v.b == 0 ? 0 : v.dy * v.b * Math::pow(v.a, v.b - 1); },
      kA | kY,        [](V v) { return v.a == 0 || v.y == 0 ? 0 : v.dy * v.y * Math::log(v.a); });
  row("less",         [](V v) { return v.a < v.b ? T(1) : 0; },
      kIsZero,        zero,
      kIsZero,        zero);
  row("equal",        [](V v) { return v.a == v.b ? T(1) : 0; },
      kIsZero,        zero,
      kIsZero,        zero);
  row("keep_where",   [](V v) { return v.b != 0 ? v.a : 0; },
      kB,             [](V v) { return v.b != 0 ? v.dy : 0; },
      kIsZero,        zero);
  row("keep_unless",  [](V v) { return v.b == 0 ? v.a : 0; },
      kB,             [](V v) { return v.b == 0 ? v.dy : 0; },
      kIsZero,        zero);
  // clang-format on
}

enum class Formula { value, gradient_of_a, gradient_of_b };

template <typename Use>
struct FormulaFinder {
  template <typename Value, typename OfA>
  ENGINEBENCH_DEVICE void operator()(const char* /*name*/, Value value, unsigned /*reads*/,
                                     OfA of_a) {
    if (rows_left-- == 0) formula == Formula::value ? use(value) : use(of_a);
  }
  template <typename Value, typename OfA, typename OfB>
  ENGINEBENCH_DEVICE void operator()(const char* name, Value value, unsigned reads, OfA of_a,
                                     unsigned /*reads*/, OfB of_b) {
    if (formula != Formula::gradient_of_b) return (*this)(name, value, reads, of_a);
    if (rows_left-- == 0) use(of_b);
  }

  int rows_left;
  Formula formula;
  Use use;
};

// Calls use(that formula of that row), so that a loop in `use` is compiled for each formula.
template <typename Math, typename Use>
ENGINEBENCH_DEVICE void with_formula(int row, Formula formula, Use use) {
  FormulaFinder<Use> finder{row, formula, use};
  for_each_function<Math>(finder);
}

}  // namespace enginebench
