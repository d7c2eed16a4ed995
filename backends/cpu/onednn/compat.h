#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <optional>

// All that differs between the versions of oneDNN, from 2.2 on.
namespace enginebench::cpu::onednn {

// `arguments` are those of version 2's operation descriptor; `hint` is the forward primitive's.
template <typename Primitive, typename... Arguments>
typename Primitive::primitive_desc describe_forward(const dnnl::engine& engine,
                                                    const dnnl::primitive_attr& attributes,
                                                    const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR < 3
  return {typename Primitive::desc(arguments...), attributes, engine};
#else
  return {engine, arguments..., attributes};
#endif
}

template <typename Primitive, typename Hint, typename... Arguments>
typename Primitive::primitive_desc describe_backward(const dnnl::engine& engine,
                                                     const dnnl::primitive_attr& attributes,
                                                     const Hint& hint,
                                                     const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR < 3
  return {typename Primitive::desc(arguments...), attributes, engine, hint};
#else
  return {engine, arguments..., hint, attributes};
#endif
}

inline dnnl::memory::dims dims_of(const dnnl::memory::desc& layout) {
#if DNNL_VERSION_MAJOR < 3
  return layout.dims();
#else
  return layout.get_dims();
#endif
}

// Where a part of a tensor starts.
inline int64_t offset_bytes_of(const dnnl::memory::desc& part) {
#if DNNL_VERSION_MAJOR < 3
  return part.data.offset0 * static_cast<int64_t>(dnnl::memory::data_type_size(part.data_type()));
#else
  return part.get_submemory_offset() *
         static_cast<int64_t>(dnnl::memory::data_type_size(part.get_data_type()));
#endif
}

#if DNNL_VERSION_MAJOR == 2 && DNNL_VERSION_MINOR < 6
inline constexpr std::optional<dnnl::memory::format_tag> kPanelsOfPairs;
inline void keep_full_precision(dnnl::primitive_attr& /*attributes*/) {}
#else
inline constexpr std::optional kPanelsOfPairs = dnnl::memory::format_tag::BA16a64b2a;
inline void keep_full_precision(dnnl::primitive_attr& attributes) {
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
}
#endif

inline void append_relu(dnnl::post_ops& post_ops) {
#if DNNL_VERSION_MAJOR < 3
  post_ops.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
#else
  post_ops.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
#endif
}

}  // namespace enginebench::cpu::onednn
