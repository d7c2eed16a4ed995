#pragma once

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string_view>

#include "runtime/files/json.h"

namespace enginebench {

// The text says which limit of docs/limits.md was passed.
struct JsonTooLarge : std::runtime_error {
  using runtime_error::runtime_error;
};

// To be called before any JSON is parsed. It takes no memory, and makes sure that there is enough.
void check_json_limits(std::string_view text, int64_t most_keys = INT64_MAX);

// With the keys in their order. Throws JsonTooLarge or nlohmann's exceptions.
Json parse_ordered_json(std::string_view text);

}  // namespace enginebench
