// Resize, as one weighted gather for each axis.
#include <algorithm>

#include "runtime/onnx/operators/call.h"

namespace enginebench::onnx::importer {
namespace {

class AxisResizer {
 public:
  AxisResizer(const Call& call, int64_t from, int64_t to, double scale)
      : call_(call), from_(from), to_(to), scale_(scale) {}

  op::Gather map() const {
    const bool is_nearest = mode_ == "nearest";
    const double reach = (mode_ == "cubic" ? 2 : 1) / narrowing_;
    op::Gather map{
        0, is_nearest ? 1 : 2 * static_cast<int64_t>(std::ceil(std::min(reach, 0x1p30))), {}};
    map.indices.reserve(call_.builder.spend(element_count({to_, map.taps})));
    for (int64_t position = 0; position < to_; ++position) {
      const double x = source_of(static_cast<double>(position));
      is_nearest ? map.indices.push_back(inside(nearest_to(x))) : append_taps(x, map);
    }
    return map;
  }

 private:
  double source_of(double x) const {
    const auto from = static_cast<double>(from_);
    const auto to = static_cast<double>(to_);
    if (coordinates_ == "asymmetric") return x / scale_;
    if (coordinates_ == "align_corners") {
      // PyTorch means the whole size, and ONNX's own tests mean it before it is rounded.
      const double length = call_.document.producer == "pytorch" ? to : from * scale_;
      return to_ == 1 ? 0 : x * (from - 1) / (length - 1);
    }
    if (coordinates_ == "pytorch_half_pixel" && to_ == 1) return 0;
    const double offset = coordinates_ == "half_pixel_symmetric" ? (from - to / scale_) / 2 : 0;
    return offset + (x + 0.5) / scale_ - 0.5;
  }

  double nearest_to(double exact) const {
    // A scale such as 1/3 must not tip a whole or half position to either side.
    const double x = static_cast<float>(exact);
    if (rounding_ == "floor") return std::floor(x);
    if (rounding_ == "ceil") return std::ceil(x);
    return rounding_ == "round_prefer_ceil" ? std::floor(x + 0.5) : std::ceil(x - 0.5);
  }

  int32_t inside(double x) const {
    return static_cast<int32_t>(std::clamp(x, 0.0, static_cast<double>(from_ - 1)));
  }

  double filter(double distance) const {
    const double d = std::abs(distance) * narrowing_;
    if (mode_ == "linear") return std::max(1 - d, 0.0);
    if (d <= 1) return ((cubic_ + 2) * d - cubic_ - 3) * d * d + 1;
    return d < 2 ? cubic_ * (((d - 5) * d + 8) * d - 4) : 0;
  }

  void append_taps(double x, op::Gather& map) const {
    std::vector<double> weights;
    double total = 0;
    for (int64_t offset = 1 - map.taps / 2; offset <= map.taps / 2; ++offset) {
      const double source = std::floor(x) + static_cast<double>(offset);
      const bool is_left_out = excludes_outside_ && source != inside(source);
      total += weights.emplace_back(is_left_out ? 0 : filter(source - x));
      map.indices.push_back(weights.back() == 0 ? -1 : inside(source));
    }
    for (const double weight : weights) map.weights.push_back(finite_float(weight / total));
  }

  const Call& call_;
  int64_t from_;
  int64_t to_;
  double scale_;
  std::string mode_ = call_.choice("mode", {"nearest", "linear", "cubic"});
  std::string coordinates_ = call_.choice(
      "coordinate_transformation_mode",
      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"});
  std::string rounding_ =
      call_.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  double cubic_ = call_.number("cubic_coeff_a", -0.75);
  bool excludes_outside_ = call_.flag("exclude_outside");
  double narrowing_ = call_.flag("antialias") ? std::min(scale_, 1.0) : 1;
};

Tensor resize(const Call& call) {
  Tensor y = call[0];
  const Axes axes = call.axes_of(call.find<Integers>("axes").value_or(axes_in(0, y.rank())));
  const bool has_sizes = call.has(3) && call[3].elements() > 0;
  std::vector<double> scales = numbers_of(call.known(has_sizes ? 3 : 2));
  if (scales.size() != axes.size() || axes.empty())
    throw bad_input("it needs a size or a scale for each axis");
  if (has_sizes) {
    for (size_t i = 0; i < axes.size(); ++i) scales[i] /= static_cast<double>(y.size(axes[i]));
    const std::string policy =
        call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    const auto [least, most] = std::ranges::minmax(scales);
    if (policy != "stretch") std::ranges::fill(scales, policy == "not_larger" ? least : most);
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t from = y.size(axes[i]);
    const double exact = static_cast<double>(from) * scales[i];
    if (!(exact >= 0.5 && exact < 0x1p30) || from > INT32_MAX)
      throw bad_input("it cannot resize an axis of {} to {}", from, exact);
    // Runtimes multiply a scale in fp32.
    const auto to = static_cast<int64_t>(has_sizes ? exact + 0.5 : static_cast<float>(exact));
    if (scales[i] != 1) y = take(y, axes[i], AxisResizer(call, from, to, scales[i]).map());
  }
  return y;
}

}  // namespace

Operators resize_operators() { return {{"Resize", resize}}; }

}  // namespace enginebench::onnx::importer
