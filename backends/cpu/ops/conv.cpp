#include "backends/cpu/ops/conv.h"

#include "backends/cpu/onednn/pair_product.h"
#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/winograd_plan.h"
#include "core/graph/op_traits.h"

namespace enginebench::cpu {
namespace {

// docs/performance.md has the measurements behind these rules.

// Winograd's forms stay in fp32, as bf16 has too few digits for them. So they have to beat direct
// products that are twice as fast, and pay for their tensors' conversion too.
bool pays(const WinogradPlan& plan, const ConvShape& shape, const Target& target) {
  constexpr double kWorthOfBf16 = 2.5;
  const bool is_against_bf16 = target.precision == Precision::bf16 && has_bf16_products(target.isa);
  return plan.cost * (is_against_bf16 ? kWorthOfBf16 : 1) <
         static_cast<double>(pixel_count(shape.y)) * static_cast<double>(shape.weight_count());
}

ConvPass pass_of(const Node& node) {
  if (is_one_of<op::Conv>(node.op)) return ConvPass::forward;
  return is_one_of<op::ConvGradInput>(node.op) ? ConvPass::input_gradient
                                               : ConvPass::weight_gradient;
}

// A weight gradient in pairs takes one tap at a time, which needs some channels to fill its tiles.
bool can_pair(const ConvShape& shape, ConvPass pass) {
  constexpr int64_t kFewestInputs = 32;
  if (pass != ConvPass::weight_gradient) return !shape.is_depthwise();
  return shape.groups == 1 && (shape.window.taps() == 1 || shape.inputs() >= kFewestInputs);
}

// oneDNN's convolutions are divided only by images, and AMX is taken to be worth four threads.
bool runs_on_amx(const ConvShape& shape, ConvPass pass, const Target& target) {
  if (!target.chooses_amx() || !can_pair(shape, pass)) return false;
  if (pass == ConvPass::weight_gradient) return shape.outputs() % AmxProduct::kColumns == 0;
  return shape.is_ordinary() && 4 * shape.batch() >= target.threads;
}

// Unset unless the convolution runs by Winograd.
std::optional<WinogradPlan> winograd_plan(const Graph& graph, const ConvShape& shape, ConvPass pass,
                                          const Target& target) {
  if (runs_on_amx(shape, pass, target)) return std::nullopt;
  // Validation takes the forms of inference, so that `eval` repeats its loss.
  const bool trains = std::ranges::any_of(
      graph.nodes(), [](const Node& each) { return is_one_of<op::ConvGradWeights>(each.op); });
  const auto plan = shape.is_ordinary() ? WinogradPlan::choose(shape, pass, !trains) : std::nullopt;
  const bool is_taken = plan && (target.conv_kernels == ConvKernels::automatic
                                     ? target.winograd && pays(*plan, shape, target)
                                     : target.conv_kernels == ConvKernels::winograd);
  return is_taken ? plan : std::nullopt;
}

// Our kernels repack weights that may have changed, which takes some pixels to repay. oneDNN's
// work is divided only by images, and so few pixels are in too few of those.
bool suits_onednn(ConvPass pass, const ConvShape& shape, const Target& target) {
  return target.precision == Precision::fp32 && pass != ConvPass::weight_gradient &&
         shape.weight_count() > 65536 && pixel_count(shape.y) < 32 && target.threads == 1;
}

template <typename ConvOp>
void choose_and_lower(const ConvOp& op, NodeLowering& node) {
  const ConvShape shape = ConvShape::of(node.graph(), node.node()).value();
  if (shape.is_depthwise()) return lower_depthwise(op, shape, node);
  const Target& target = node.target();
  const bool automatic = target.conv_kernels == ConvKernels::automatic;
  const ConvPass pass = pass_of(node.node());
  if (const auto plan = winograd_plan(node.graph(), shape, pass, target)) {
    node.name_own_kernel(plan->name());
    return lower_winograd(op, shape, *plan, node);
  }
  const bool try_onednn = automatic
                              ? runs_on_amx(shape, pass, target) ||
                                    (!node.in(1)->is_constant && suits_onednn(pass, shape, target))
                              : target.conv_kernels == ConvKernels::onednn;
  if (try_onednn && can_use_onednn(target.isa) && shape.is_ordinary() &&
      !shape.takes_inputs_on_demand(target) &&
      lower_onednn(op, shape, node, automatic || multiplies_in_bf16(node)))
    return;
  node.name_own_kernel("direct");
  lower_direct(op, shape, node);
}

}  // namespace

std::optional<ConvShape> ConvShape::of(const Graph& graph, const Node& node) {
  const auto in = [&](size_t index) { return graph.shape(node.inputs[index]); };
  if (const auto* op = std::get_if<op::Conv>(&node.op))
    return {{in(0), graph.shape(node.outputs[0]), op->window, op->groups}};
  if (const auto* op = std::get_if<op::ConvGradInput>(&node.op))
    return {{op->input_shape, in(0), op->window, op->groups}};
  if (const auto* op = std::get_if<op::ConvGradWeights>(&node.op))
    return {{in(0), in(1), op->window, op->groups}};
  return std::nullopt;
}

// A 1x1 convolution with more weights is not limited by memory, and several of its tasks would each
// compute the same pixels.
bool ConvShape::takes_inputs_on_demand(const CpuOptions& options) const {
  constexpr int64_t kMostWeights = 100'000;
  return is_depthwise() || (window == Window{} && groups == 1 && weight_count() <= kMostWeights &&
                            !options.prefers_onednn());
}

bool multiplies_in_bf16(const Graph& graph, const Node& node, const Target& target) {
  if (target.precision != Precision::bf16) return false;
  const ConvShape shape = ConvShape::of(graph, node).value();
  return can_pair(shape, pass_of(node)) && !winograd_plan(graph, shape, pass_of(node), target);
}

std::optional<NodeLowering> take_weight_gradient(const ConvShape& shape, NodeLowering& node) {
  const Node& own = node.node();
  return node.take_next([&](const Node& next) {
    return is_one_of<op::ConvGradWeights>(next.op) && next.inputs[1] == own.inputs[0] &&
           !own.makes(next.inputs[0]) && ConvShape::of(node.graph(), next) == shape;
  });
}

void lower(const op::Conv& op, NodeLowering& node) { choose_and_lower(op, node); }

void lower(const op::ConvGradInput& op, NodeLowering& node) { choose_and_lower(op, node); }

void lower(const op::ConvGradWeights& op, NodeLowering& node) { choose_and_lower(op, node); }

}  // namespace enginebench::cpu
