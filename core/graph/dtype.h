#pragma once

#include <cstdint>

// nvcc compiles this header too, as C++17.
namespace enginebench {

enum class DType { f32, f16, bf16, i32, u8 };

constexpr bool is_16_bit(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }
constexpr bool is_float(DType dtype) { return dtype == DType::f32 || is_16_bit(dtype); }
constexpr int64_t size_of(DType dtype) { return dtype == DType::u8 ? 1 : is_16_bit(dtype) ? 2 : 4; }

}  // namespace enginebench
