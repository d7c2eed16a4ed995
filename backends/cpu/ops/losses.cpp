#include <algorithm>
#include <numeric>

#include "backends/cpu/ops/lowerings.h"

namespace enginebench::cpu {
namespace {

// An exponential costs about as much as this many plain elements.
constexpr int64_t kExpCost = 8;

// Writes scale(step) times the sum of sum_part(task), added in a fixed order, to the node's output.
template <typename Scale, typename SumPart>
void add_sum_stages(NodeLowering& node, int64_t parts, Work work, const Scale& scale,
                    const SumPart& sum_part) {
  const Buffer* sums = node.scratch_bytes(parts * static_cast<int64_t>(sizeof(double)));
  node.add_stage(parts, work,
                 [=](const Task& task) { sums->as<double>()[task.index] = sum_part(task.index); });
  node.add_stage(1, {}, [=, total = node.out(0)](const Task& task) {
    const double sum = std::accumulate(sums->as<double>(), sums->as<double>() + parts, 0.0);
    *total->floats() = static_cast<float>(scale(task.step) * sum);
  });
}

// The prediction and target of a loss or its gradient. Without classes, each element is a row.
struct LossOperands {
  LossOperands(const op::Loss& loss, const NodeLowering& node)
      : kernels(&node.kernels()->losses),
        prediction(node.in(0)),
        target(node.in(1)),
        classes(loss.kind == op::LossKind::cross_entropy),
        squares(loss.kind == op::LossKind::squared_error),
        of_tokens(node.in_shape(0).size() > 2),
        width(classes ? node.in_shape(0).back() : 1),
        rows(element_count(node.in_shape(0)) / width),
        row_cost(width * (squares ? 1 : kExpCost)),
        loss(loss) {}

  double scale(const StepInputs& step) const {
    int64_t count = rows;
    if (of_tokens) {
      const int32_t* labels = target->as<int32_t>();
      count = step.counted_labels > 0
                  ? step.counted_labels
                  : std::count_if(labels, labels + rows, [](int32_t label) { return label >= 0; });
    }
    return loss.weight / static_cast<double>(std::max<int64_t>(count, 1));
  }

  LabelledRows labelled(Range range) const {
    return {prediction->pixel(range.first), target->as<int32_t>() + range.first, range.count, width,
            loss.smoothing};
  }

  double sum(Range range) const {
    if (classes) return kernels->cross_entropy(labelled(range));
    return (squares ? kernels->squared_error : kernels->binary_cross_entropy)(
        prediction->floats() + range.first, target->floats() + range.first, range.count);
  }

  void gradient(Range range, float factor, float* dx) const {
    if (classes) return kernels->cross_entropy_grad(labelled(range), dx, factor);
    (squares ? kernels->squared_error_grad : kernels->binary_cross_entropy_grad)(
        prediction->floats() + range.first, target->floats() + range.first, dx, range.count,
        factor);
  }

  const LossKernels* kernels;
  const Buffer* prediction;
  const Buffer* target;
  bool classes;
  bool squares;
  bool of_tokens;
  int64_t width;
  int64_t rows;
  int64_t row_cost;
  op::Loss loss;
};

}  // namespace

void lower(const op::Softmax& /*op*/, NodeLowering& node) {
  const int64_t classes = node.in_shape(0).back();
  const Kernels* kernels = node.kernels();
  const Buffer* logits = node.in(0);
  const Buffer* y = node.out(0);
  node.add_range_stage(
      pixel_count(node.in_shape(0)), classes * kExpCost, [=](Range range, const Task&) {
        const int64_t at = range.first * classes;
        kernels->losses.softmax(logits->floats() + at, y->floats() + at, range.count, classes);
      });
}

void lower(const op::Loss& op, NodeLowering& node) {
  const LossOperands loss(op, node);
  const Blocks blocks = node.item_blocks(loss.rows, loss.row_cost);
  add_sum_stages(
      node, blocks.count(), Work::elements(loss.rows * loss.row_cost),
      [=](const StepInputs& step) { return loss.scale(step); },
      [=](int64_t block) { return loss.sum(blocks[block]); });
}

void lower(const op::LossGrad& op, NodeLowering& node) {
  node.overwrite_input(0, Reading::in_step);
  const LossOperands loss(op.loss, node);
  const Buffer* upstream = node.in(2);
  const Buffer* dx = node.out(0);
  // The scale may count all labels, which is too much for each task to do.
  const Buffer* factor = node.scratch(1);
  node.add_stage(1, {}, [=](const Task& task) {
    *factor->floats() = static_cast<float>(loss.scale(task.step) * *upstream->floats());
  });
  node.add_range_stage(loss.rows, loss.row_cost, [=](Range range, const Task&) {
    loss.gradient(range, *factor->floats(), dx->floats() + range.first * loss.width);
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
  add_sum_stages(
      node, std::ssize(parts), Work::elements(elements),
      [=](const StepInputs&) { return op.weight / 2.0; },
      [parts, kernels = node.kernels()](int64_t part) {
        const auto& [tensor, range] = parts[part];
        return kernels->losses.sum_squares(tensor->floats() + range.first, range.count);
      });
}

}  // namespace enginebench::cpu
