#pragma once

#include <nlohmann/json_fwd.hpp>

namespace enginebench {

// Our own documents keep their keys in the order that they were written in.
using Json = nlohmann::ordered_json;

// It finds a key without searching a list, and is the one that the library's macros convert.
using SortedJson = nlohmann::json;

}  // namespace enginebench
