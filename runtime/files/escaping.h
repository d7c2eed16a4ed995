#pragma once

#include <string>
#include <string_view>

// A name on a disk is any bytes, and JSON and terminals take only text.
namespace enginebench {

// Valid UTF-8 with no control characters, in which different names stay different: other bytes
// become \xNN.
std::string escaped(std::string_view name);

// With U+FFFD for the bytes that are not UTF-8.
std::string as_json_stores_it(std::string_view name);

}  // namespace enginebench
