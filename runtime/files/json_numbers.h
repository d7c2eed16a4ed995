#pragma once

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

namespace enginebench {

// For numbers from a file. The library's own conversion is undefined for one that does not fit T.
// Throws its exceptions.
template <typename T, typename Value>
T number_within(const Value& value, double lowest = -0x1p62, double highest = 0x1p62) {
  const auto number = value.template get<double>();
  if (number < std::max<double>(lowest, std::numeric_limits<T>::lowest()) ||
      number > std::min(highest, static_cast<double>(std::numeric_limits<T>::max())))
    throw Value::out_of_range::create(406, value.dump() + " is out of range", nullptr);
  return value.template get<T>();
}

}  // namespace enginebench
