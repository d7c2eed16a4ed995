#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "runtime/formats/array.h"

// Between NumPy's arrays and the engine's. Neither way copies, and both need the GIL.
namespace enginebench::python {

using GivenArray = nanobind::ndarray<nanobind::ro, nanobind::c_contig, nanobind::device::cpu>;
using FloatArray = nanobind::ndarray<nanobind::numpy, float>;

Array borrowed(const GivenArray& array, std::string origin);
FloatArray handed_over(std::vector<float> values, const Shape& shape);

}  // namespace enginebench::python
