#pragma once

#include <nlohmann/json.hpp>

namespace enginebench {

// JSON holds only UTF-8, so other bytes become U+FFFD.
inline std::string as_json_stores_it(std::string_view text) {
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
}

}  // namespace enginebench
