#include <numeric>

#include "backends/cpu/ops/lowerings.h"

namespace enginebench::cpu {
namespace {

// An exponential costs about as much as this many plain elements.
constexpr int64_t kExpCost = 8;

// Writes `scale` times the sum of sum_part(task), added in a fixed order, to the node's output.
template <typename SumPart>
void add_sum_stages(NodeLowering& node, int64_t parts, Work work, double scale,
                    const SumPart& sum_part) {
  const Buffer* sums = node.scratch_bytes(parts * static_cast<int64_t>(sizeof(double)));
  node.add_stage(parts, work,
                 [=](const Task& task) { sums->as<double>()[task.index] = sum_part(task.index); });
  node.add_stage(1, {}, [=, total = node.out(0)](const Task&) {
    const double sum = std::accumulate(sums->as<double>(), sums->as<double>() + parts, 0.0);
    *total->floats() = static_cast<float>(scale * sum);
  });
}

// The prediction and target of a loss or its gradient.
struct LossOperands {
  LossOperands(const op::Loss& loss, const NodeLowering& node)
      : kernels(&node.kernels()->losses),
        prediction(node.in(0)),
        target(node.in(1)),
        rows(node.in_shape(0)[0]),
        width(node.in_shape(0)[1]),
        classes(loss.kind == op::LossKind::cross_entropy),
        row_cost(width * (classes ? kExpCost : 1)),
        scale(loss.weight / static_cast<double>(classes ? rows : rows * width)) {}

  double sum(Range range) const {
    const int64_t at = range.first * width;
    if (classes) {
      return kernels->cross_entropy(prediction->floats() + at, target->as<int32_t>() + range.first,
                                    range.count, width);
    }
    return kernels->squared_error(prediction->floats() + at, target->floats() + at,
                                  range.count * width);
  }

  void gradient(Range range, float upstream, float* dx) const {
    const int64_t at = range.first * width;
    const auto factor = static_cast<float>(scale * upstream);
    if (classes) {
      kernels->cross_entropy_grad(prediction->floats() + at, target->as<int32_t>() + range.first,
                                  dx + at, range.count, width, factor);
    } else {
      kernels->squared_error_grad(prediction->floats() + at, target->floats() + at, dx + at,
                                  range.count * width, factor);
    }
  }

  const LossKernels* kernels;
  const Buffer* prediction;
  const Buffer* target;
  int64_t rows;
  int64_t width;
  bool classes;
  int64_t row_cost;
  double scale;
};

}  // namespace

void lower(const op::Softmax& /*op*/, NodeLowering& node) {
  const int64_t classes = node.in_shape(0)[1];
  const Kernels* kernels = node.kernels();
  const Buffer* logits = node.in(0);
  const Buffer* y = node.out(0);
  node.add_range_stage(node.in_shape(0)[0], classes * kExpCost, [=](Range range, const Task&) {
    const int64_t at = range.first * classes;
    kernels->losses.softmax(logits->floats() + at, y->floats() + at, range.count, classes);
  });
}

void lower(const op::Loss& op, NodeLowering& node) {
  const LossOperands loss(op, node);
  const Blocks blocks = node.item_blocks(loss.rows, loss.row_cost);
  add_sum_stages(node, blocks.count(), Work::elements(loss.rows * loss.row_cost), loss.scale,
                 [=](int64_t block) { return loss.sum(blocks[block]); });
}

void lower(const op::LossGrad& op, NodeLowering& node) {
  const LossOperands loss(op.loss, node);
  const Buffer* upstream = node.in(2);
  const Buffer* dx = node.out(0);
  node.add_range_stage(loss.rows, loss.row_cost, [=](Range range, const Task&) {
    loss.gradient(range, *upstream->floats(), dx->floats());
  });
}

void lower(const op::L2Penalty& op, NodeLowering& node) {
  constexpr int64_t kPartSize = int64_t{1} << 17;
  std::vector<std::pair<const Buffer*, Range>> parts;
  int64_t elements = 0;
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Blocks blocks{element_count(node.in_shape(i)), kPartSize};
    for (int64_t block = 0; block < blocks.count(); ++block) {
      parts.emplace_back(node.in(i), blocks[block]);
    }
    elements += blocks.total;
  }
  add_sum_stages(node, std::ssize(parts), Work::elements(elements), op.weight / 2.0,
                 [parts, kernels = node.kernels()](int64_t part) {
                   const auto& [tensor, range] = parts[part];
                   return kernels->losses.sum_squares(tensor->floats() + range.first, range.count);
                 });
}

}  // namespace enginebench::cpu
