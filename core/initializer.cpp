#include "core/initializer.h"

#include <algorithm>
#include <cmath>

#include "core/random.h"

namespace enginebench {

Initializer Initializer::glorot_uniform(int64_t fan_in, int64_t fan_out) {
  return {Kind::uniform, std::sqrt(6.0 / static_cast<double>(fan_in + fan_out))};
}

void Initializer::fill(std::span<float> values, uint64_t seed, std::string_view name) const {
  if (kind == Kind::constant) {
    std::ranges::fill(values, static_cast<float>(scale));
    return;
  }
  uint64_t key = root_key(seed, RandomUse::weights);
  for (const char letter : name) key = derive_key(key, static_cast<unsigned char>(letter));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>((2 * random_unit(key, i) - 1) * scale);
  }
}

}  // namespace enginebench
