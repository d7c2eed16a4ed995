#pragma once

#include <cstdint>
#include <string_view>

// Counter-based random numbers: a value depends on its coordinates alone, so every backend, thread
// count and replica draws the same one. The functions are static because the kernels of each
// instruction set include them, and must not share a copy; constexpr lets CUDA kernels call them.
namespace enginebench {

// Keeps the uses of one seed apart.
enum class RandomUse : uint64_t {
  weights = 1,
  dropout,
  shuffle,
  split,
  synthetic,
  verify,
  augment
};

// A key for one coordinate below `key`, mixed as in SplitMix64.
static constexpr uint64_t derive_key(uint64_t key, uint64_t coordinate) {
  uint64_t bits = key + (coordinate + 1) * 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31U);
}

static constexpr uint64_t derive_key_from_name(uint64_t key, std::string_view name) {
  for (const char letter : name) key = derive_key(key, static_cast<unsigned char>(letter));
  return key;
}

static constexpr uint64_t root_key(uint64_t seed, RandomUse use) {
  return derive_key(derive_key(seed, 0), static_cast<uint64_t>(use));
}

// Uniform in [0, 1).
static constexpr double random_unit(uint64_t key, uint64_t index) {
  return static_cast<double>(derive_key(key, index) >> 11U) * 0x1p-53;
}

// Uniform in [0, bound); the bias is below bound / 2^64.
static constexpr int64_t random_below(uint64_t key, uint64_t index, int64_t bound) {
  return static_cast<int64_t>(derive_key(key, index) % static_cast<uint64_t>(bound));
}

static constexpr uint64_t dropout_key(uint64_t seed, int64_t step, int64_t stream,
                                      int64_t example) {
  return derive_key(derive_key(derive_key(root_key(seed, RandomUse::dropout), step), stream),
                    example);
}

// Only 32-bit arithmetic, so that it vectorises on every instruction set.
static constexpr bool dropout_keeps(uint64_t key, uint32_t element, float rate) {
  uint32_t bits = element + static_cast<uint32_t>(key);
  bits = (bits ^ (bits >> 16U)) * 0x85EBCA6BU;
  bits = (bits ^ (bits >> 13U) ^ static_cast<uint32_t>(key >> 32U)) * 0xC2B2AE35U;
  return static_cast<int32_t>(bits >> 8U) >= static_cast<int32_t>(rate * 0x1p24F);
}

}  // namespace enginebench
