#include "python/bindings/arrays.h"

#include "core/error.h"

namespace enginebench::python {
namespace {

ScalarType::Kind kind_of(const GivenArray& array, const std::string& origin) {
  using Code = nanobind::dlpack::dtype_code;
  switch (static_cast<Code>(array.dtype().code)) {
    case Code::UInt:
      return ScalarType::Kind::unsigned_integer;
    case Code::Int:
      return ScalarType::Kind::signed_integer;
    case Code::Float:
      return ScalarType::Kind::floating;
    case Code::Bool:
      return ScalarType::Kind::boolean;
    default:
      throw bad_input("{} holds no real numbers; give floats or integers", origin);
  }
}

}  // namespace

Array borrowed(const GivenArray& array, std::string origin) {
  if (array.ndim() > kMostAxes)
    throw bad_input("{} has {} axes; give at most {}", origin, array.ndim(), kMostAxes);
  const ScalarType type{kind_of(array, origin), static_cast<int64_t>(array.itemsize())};
  return {std::move(origin),
          {array.shape_ptr(), array.shape_ptr() + array.ndim()},
          type,
          {{static_cast<const std::byte*>(array.data()), array.nbytes()},
           std::make_shared<GivenArray>(array)}};
}

FloatArray handed_over(std::vector<float> values, const Shape& shape) {
  auto* kept = new std::vector<float>(std::move(values));
  const nanobind::capsule owner(
      kept, [](void* vector) noexcept { delete static_cast<std::vector<float>*>(vector); });
  const std::vector<size_t> extents(shape.begin(), shape.end());
  return {kept->data(), extents.size(), extents.data(), owner};
}

}  // namespace enginebench::python
