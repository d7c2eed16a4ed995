#include <algorithm>
#include <cmath>

#include "backends/reference/operations.h"

namespace enginebench::reference {
namespace {

struct Cell {
  int64_t index;  // in x
  int64_t tap;
};

// Calls visit(index in y, the window's cells that are not padding).
template <typename Visit>
void for_each_window(const Window& window, const Shape& x, const Shape& y, Visit visit) {
  std::vector<Cell> cells;
  for (int64_t pixel = 0; pixel < y[0] * y[1] * y[2]; ++pixel) {
    cells.clear();
    for (int64_t tap = 0; tap < window.taps(); ++tap) {
      const int64_t h = window.height.source(pixel / y[2] % y[1], tap / window.width.size);
      const int64_t w = window.width.source(pixel % y[2], tap % window.width.size);
      if (h < 0 || h >= x[1] || w < 0 || w >= x[2]) continue;
      cells.push_back({((pixel / (y[1] * y[2]) * x[1] + h) * x[2] + w) * x[3], tap});
    }
    for (int64_t channel = 0; channel < y[3]; ++channel) {
      visit(pixel * y[3] + channel, cells);
      for (Cell& cell : cells) ++cell.index;
    }
  }
}

// dx gets share(index in y, cell, number of cells) of each element of dy.
template <typename Share>
void spread(const Window& window, const Call& call, Share share) {
  const auto dy = call.in[0].floats();
  std::vector<double> sums(call.out[0].floats().size());
  for_each_window(window, call.out[0].shape, call.in[0].shape, [&](int64_t i, const auto& cells) {
    for (const Cell& cell : cells) {
      sums[cell.index] += dy[i] * share(i, cell, static_cast<double>(cells.size()));
    }
  });
  std::ranges::copy(sums, call.out[0].floats().begin());
}

}  // namespace

void run(const op::MaxPool& op, const Call& call) {
  const auto x = call.in[0].floats();
  for_each_window(op.window, call.in[0].shape, call.out[0].shape,
                  [&](int64_t i, const auto& cells) {
                    Cell best = cells[0];
                    for (const Cell& cell : cells) {
                      if (x[cell.index] > x[best.index] || std::isnan(x[cell.index])) best = cell;
                    }
                    call.out[0].floats()[i] = x[best.index];
                    call.out[1].as<uint8_t>()[i] = static_cast<uint8_t>(best.tap);
                  });
}

void run(const op::MaxPoolGrad& op, const Call& call) {
  const auto taps = call.in[1].as<uint8_t>();
  spread(op.window, call,
         [&](int64_t i, Cell cell, double) { return cell.tap == taps[i] ? 1.0 : 0.0; });
}

void run(const op::AveragePool& op, const Call& call) {
  const auto x = call.in[0].floats();
  for_each_window(
      op.window, call.in[0].shape, call.out[0].shape, [&](int64_t i, const auto& cells) {
        double sum = 0;
        for (const Cell& cell : cells) sum += x[cell.index];
        call.out[0].floats()[i] = static_cast<float>(sum / static_cast<double>(cells.size()));
      });
}

void run(const op::AveragePoolGrad& op, const Call& call) {
  spread(op.window, call, [](int64_t, Cell, double cells) { return 1 / cells; });
}

}  // namespace enginebench::reference
