#include "runtime/files/escaping.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace enginebench {

std::string escaped(std::string_view name) {
  const bool is_utf8 = as_json_stores_it(name) == name;
  std::string text;
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < ' ' || byte == 0x7F || (byte > 0x7F && !is_utf8)) {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += letter;
    }
  }
  return text;
}

std::string as_json_stores_it(std::string_view name) {
  using nlohmann::json;
  return json::parse(json(name).dump(-1, ' ', false, json::error_handler_t::replace));
}

}  // namespace enginebench
