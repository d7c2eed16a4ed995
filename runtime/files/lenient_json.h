#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string_view>

#include "runtime/files/json.h"

// JSON as Python writes it: NaN and Infinity become null.
namespace enginebench {

// Discarded if it does not parse, or passes the limits of bounded_json.h.
SortedJson parse_lenient_json(std::string_view text);

// Visits the values of a text that holds several, on a line each or not. Those that do not parse
// are left out.
void for_each_json_value(std::string_view text,
                         const std::function<void(const SortedJson&)>& visit);

}  // namespace enginebench
