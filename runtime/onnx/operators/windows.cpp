// Convolutions and pools.
#include <algorithm>

#include "runtime/onnx/operators/call.h"
#include "runtime/onnx/tensors/frame.h"

namespace enginebench::onnx::importer {
namespace {

using WindowAxes = std::vector<WindowAxis>;

Integers sizes_in(const Call& call, const std::string& attribute, const Integers& usual,
                  int64_t least) {
  constexpr int64_t kMost = 1 << 20;
  Integers sizes = call.find<Integers>(attribute).value_or(usual);
  if (sizes.size() != usual.size() ||
      std::ranges::any_of(sizes, [&](int64_t size) { return size < least || size > kMost; }))
    throw bad_input("it needs {} {}, each from {} to {}", usual.size(), attribute, least, kMost);
  return sizes;
}

std::string auto_pad(const Call& call) {
  return call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

void split_padding(WindowAxis& axis, int64_t total, bool has_more_after) {
  const int64_t half = (total - (total < 0 ? 1 : 0)) / 2;
  axis.pad_before = has_more_after ? half : total - half;
  axis.pad_after = total - axis.pad_before;
}

// As the attributes state them, without auto_pad.
WindowAxes stated_window(const Call& call, const Shape& usual_kernel) {
  const int64_t count = call[0].rank() - 2;
  if (count < 1 || std::ssize(usual_kernel) != count)
    throw bad_input("it takes [batch, channels, ...], and a kernel with as many axes");
  const Integers kernel = sizes_in(call, "kernel_shape", usual_kernel, 1);
  const Integers strides = sizes_in(call, "strides", Integers(count, 1), 1);
  const Integers dilations = sizes_in(call, "dilations", Integers(count, 1), 1);
  const Integers pads = sizes_in(call, "pads", Integers(2 * count, 0), 0);
  WindowAxes axes;
  for (const int64_t i : axes_in(0, count))
    axes.push_back({kernel[i], strides[i], pads[i], pads[count + i], dilations[i]});
  return axes;
}

WindowAxes sliding_window(const Call& call, const Shape& usual_kernel) {
  WindowAxes axes = stated_window(call, usual_kernel);
  for (int64_t i = 0; i < std::ssize(axes) && auto_pad(call).starts_with("SAME"); ++i) {
    const WindowAxis same = same_axis(call[0].size(2 + i), axes[i].span(), axes[i].stride);
    split_padding(axes[i], same.pad_before + same.pad_after, auto_pad(call) == "SAME_UPPER");
  }
  return axes;
}

// One axis is an image with a height of 1.
Window as_window(const WindowAxes& axes) {
  if (axes.size() > 2) throw bad_input("it has too many spatial axes");
  return {axes.size() == 2 ? axes[0] : WindowAxis{}, axes.back()};
}

Tensor as_images(const Tensor& x) {
  return x.rank() == 3 ? reshape(x, {x.size(0), x.size(1), 1, x.size(2)}) : x;
}

// `make` takes x as the engine's images, and gives images.
template <typename Make>
Tensor on_images(const Tensor& x, Make make) {
  const Frame frame({transpose(as_images(x), {0, 2, 3, 1})}, 3);
  const Shape shape = frame[0].shape();
  const Value y = make(
      arrange(frame[0], joined({element_count(frame.outer())}, {shape.end() - 3, shape.end()})));
  const Shape result = x.builder->shape(y);
  const Tensor images =
      transpose(frame.result(y, {result.begin() + 1, result.end()}), {0, 3, 1, 2});
  return x.rank() == 3 ? reshape(images, {x.size(0), result[3], result[2]}) : images;
}

Shape kernel_of(const Call& call) {
  const Shape shape = call[1].shape();
  if (call[1].is_batched) throw bad_input("its weights depend on the input");
  return {shape.begin() + std::min<int64_t>(2, call[1].rank()), shape.end()};
}

Tensor with_bias(const Call& call, const Tensor& y) {
  return call.has(2) ? y + for_channels(call[2], y) : y;
}

Tensor convolved(const Tensor& x, const Tensor& weights, const WindowAxes& axes, int64_t groups);

// Each depth of the result is an image, which has the depths under the kernel as more channels.
Tensor convolved_in_depth(const Tensor& x, const Tensor& weights, const WindowAxes& axes,
                          int64_t groups) {
  const WindowAxis& depth = axes[0];
  const Shape in = x.shape();
  if (!depth.fits(in[2])) throw bad_input("its kernel is larger than its input");
  const int64_t depths = depth.output_extent(in[2]);
  op::Gather map{};
  map.indices.resize(x.builder->spend(element_count({depths, depth.size})));
  for (int64_t i = 0; i < std::ssize(map.indices); ++i) {
    const int64_t source = depth.source(i / depth.size, i % depth.size);
    map.indices[i] = source >= 0 && source < in[2] ? static_cast<int32_t>(source) : -1;
  }
  const Tensor windows =
      reshape(take(x, 2, std::move(map)), {in[0], in[1], depths, depth.size, in[3], in[4]});
  const Shape kernel = weights.shape();
  const Tensor y = convolved(
      reshape(move_axis(windows, 2, 1), {in[0] * depths, in[1] * depth.size, in[3], in[4]}),
      reshape(weights, {kernel[0], kernel[1] * kernel[2], kernel[3], kernel[4]}),
      {axes[1], axes[2]}, groups);
  return move_axis(reshape(y, {in[0], depths, y.size(1), y.size(2), y.size(3)}), 1, 2);
}

Tensor convolved(const Tensor& x, const Tensor& weights, const WindowAxes& axes, int64_t groups) {
  if (axes.size() == 3) return convolved_in_depth(x, weights, axes, groups);
  const op::Conv conv{as_window(axes), groups};
  return on_images(x, [&](Value images) {
    return x.builder->add(conv, {images, arrange_weights(as_images(weights))});
  });
}

Tensor convolution(const Call& call) {
  Tensor x = call[0];
  WindowAxes axes = sliding_window(call, kernel_of(call));
  if (const Origin* pad = made_by(x, "pad")) {
    const Integers& amounts = pad->axes;
    const int64_t rank = x.rank();
    if (std::ranges::min(amounts) == 0 &&
        amounts[0] + amounts[1] + amounts[rank] + amounts[rank + 1] == 0) {
      for (const int64_t axis : axes_in(2, rank)) {
        axes[axis - 2].pad_before += amounts[axis];
        axes[axis - 2].pad_after += amounts[rank + axis];
      }
      x = pad->operands[0];
    }
  }
  return with_bias(call, convolved(x, call[1], axes, call.integer("group", 1)));
}

Tensor transposed_convolution(const Call& call) {
  const Tensor& x = call[0];
  WindowAxes axes = stated_window(call, kernel_of(call));
  const Integers extra = sizes_in(call, "output_padding", Integers(axes.size(), 0), 0);
  const bool has_shape = call.find<Integers>("output_shape").has_value();
  const Integers wanted = sizes_in(call, "output_shape", Integers(axes.size(), 1), 1);
  WindowAxes cropping = axes;
  Shape sides;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    WindowAxis& axis = axes[i];
    const int64_t whole = element_count({x.size(2 + i) - 1, axis.stride}) + axis.span();
    if (has_shape || auto_pad(call).starts_with("SAME"))
      split_padding(axis, whole + extra[i] - (has_shape ? wanted[i] : x.size(2 + i) * axis.stride),
                    auto_pad(call) == "SAME_UPPER");
    axis.pad_after -= extra[i];
    cropping[i].pad_before = std::max<int64_t>(axis.pad_before, 0);
    cropping[i].pad_after = std::max<int64_t>(axis.pad_after, 0);
    sides.push_back(whole - cropping[i].pad_before - cropping[i].pad_after);
  }
  const Window window = as_window(cropping);
  const int64_t groups = call.integer("group", 1);
  Tensor y = on_images(x, [&](Value images) {
    const Shape shape{call.builder.shape(images)[0], sides.size() == 2 ? sides[0] : 1, sides.back(),
                      element_count(checked({call[1].size(1), groups}))};
    return call.builder.add(op::ConvGradInput{window, checked(shape), groups},
                            {images, arrange_weights(as_images(call[1]))});
  });
  for (int64_t i = 0; i < std::ssize(axes); ++i)
    y = pad_with_zeros(y, 2 + i, cropping[i].pad_before - axes[i].pad_before,
                       cropping[i].pad_after - axes[i].pad_after);
  return with_bias(call, y);
}

// One axis of a pool.
struct Pooling {
  Pooling(const Call& call, const WindowAxis& given, int64_t input)
      : stated(given), window(given), size(input) {
    if (call.flag("ceil_mode")) {
      // No window may start in the padding after.
      const int64_t reach = size + window.pad_before + window.pad_after - window.span();
      const int64_t last = std::min(ceil_div(std::max<int64_t>(reach, 0), window.stride),
                                    (size + window.pad_before - 1) / window.stride);
      window.pad_after = std::max<int64_t>(last * window.stride - reach + window.pad_after, 0);
    }
    if (!window.fits(size)) throw bad_input("its kernel is larger than its input");
    count = window.output_extent(size);
    call.builder.spend(element_count({count, window.size}));
  }

  int64_t cells(int64_t position, bool with_padding) const {
    int64_t inside = 0;
    for (int64_t tap = 0; tap < window.size; ++tap) {
      const int64_t source = window.source(position, tap);
      if (with_padding ? source < size + stated.pad_after : source >= 0 && source < size) ++inside;
    }
    return inside;
  }

  WindowAxis stated;
  WindowAxis window;
  int64_t size;
  int64_t count = 0;
};

std::vector<Pooling> poolings_of(const Call& call) {
  std::vector<Pooling> axes;
  for (const WindowAxis& axis : sliding_window(call, call.need<Integers>("kernel_shape")))
    axes.emplace_back(call, axis, call[0].size(2 + std::ssize(axes)));
  return axes;
}

// Unset if the engine's pools do not take it. Each axis is then pooled on its own.
std::optional<Window> pool_window(const std::vector<Pooling>& axes) {
  WindowAxes windows;
  for (const Pooling& axis : axes) windows.push_back(axis.window);
  return axes.size() <= 2 && as_window(windows).is_compact() ? std::optional(as_window(windows))
                                                             : std::nullopt;
}

Tensor max_pool(const Call& call) {
  const std::vector<Pooling> axes = poolings_of(call);
  Tensor y = call[0];
  if (const auto window = pool_window(axes); window && window->taps() <= 256)
    return on_images(y, [&](Value x) { return call.builder.add(op::MaxPool{*window}, {x}); });
  for (int64_t axis = 2; const Pooling& pooling : axes) {
    op::Gather map{};
    for (int64_t position = 0; position < pooling.count; ++position) {
      std::vector<int32_t> inside;
      for (int64_t tap = 0; tap < pooling.window.size; ++tap) {
        const int64_t source = pooling.window.source(position, tap);
        if (source >= 0 && source < pooling.size) inside.push_back(static_cast<int32_t>(source));
      }
      if (inside.empty()) throw bad_input("one of its windows holds only padding");
      inside.resize(pooling.window.size, inside.back());
      map.indices.insert(map.indices.end(), inside.begin(), inside.end());
    }
    Shape shape = y.shape();
    shape[axis] = pooling.count;
    Shape windows = shape;
    windows.insert(windows.begin() + axis + 1, pooling.window.size);
    y = reshape(largest(reshape(take(y, axis, std::move(map)), windows), {axis + 1}), shape);
    ++axis;
  }
  return y;
}

Tensor average_pool(const Call& call) {
  const std::vector<Pooling> axes = poolings_of(call);
  const bool counts_padding = call.flag("count_include_pad");
  const std::optional<Window> window = pool_window(axes);
  Tensor y = call[0];
  if (window)
    y = on_images(y, [&](Value x) { return call.builder.add(op::AveragePool{*window}, {x}); });
  // The engine never counts the padding.
  Tensor correction = scalar(y, 1);
  for (int64_t axis = 2; const Pooling& pooling : axes) {
    op::Gather map{0, pooling.window.size, {}};
    std::vector<double> shares;
    for (int64_t position = 0; position < pooling.count; ++position) {
      const double weight = 1.0 / static_cast<double>(pooling.cells(position, counts_padding));
      shares.push_back(static_cast<double>(pooling.cells(position, false)) * weight);
      for (int64_t tap = 0; tap < map.taps; ++tap) {
        const int64_t source = pooling.window.source(position, tap);
        map.indices.push_back(source >= 0 && source < pooling.size ? static_cast<int32_t>(source)
                                                                   : -1);
        map.weights.push_back(finite_float(weight));
      }
    }
    if (window) {
      const Shape along = joined({pooling.count}, Shape(y.rank() - 1 - axis, 1));
      correction = correction * call.constant(along, std::move(shares), DataType::f32);
    } else {
      y = take(y, axis, std::move(map));
    }
    ++axis;
  }
  return y * correction;
}

}  // namespace

Operators window_operators() {
  return {{"AveragePool", average_pool},
          {"Conv", convolution},
          {"ConvTranspose", transposed_convolution},
          {"MaxPool", max_pool}};
}

}  // namespace enginebench::onnx::importer
