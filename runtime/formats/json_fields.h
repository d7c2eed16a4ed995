#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "runtime/files/escaping.h"
#include "runtime/files/json.h"
#include "runtime/files/json_numbers.h"

// One list of a struct's fields serves to write and to read it. For a struct T, define
//   void fields(T& x, Visitor auto& field) { field("key", x.member); ... }
// and for an enum E, `names_of(E, Tag)`. Unlike the library's macros, this checks every number.
namespace enginebench::json_fields {

// These two let a call find the overloads that are declared later.
struct Tag {};
template <typename T>
concept Visitor = std::is_base_of_v<Tag, T>;

// The double with the float's shortest digits: 0.001 and not 0.0010000000474974513.
inline double as_written(float value) {
  const double shortest = std::strtod(fmt::format("{}", value).c_str(), nullptr);
  return std::abs(shortest) > FLT_MAX ? value : shortest;  // the largest float's are rounded up
}

struct Writer : Tag {
  template <typename T>
  static Json of(T value) {
    if constexpr (std::is_same_v<T, float>) {
      return as_written(value);
    } else if constexpr (std::is_enum_v<T>) {
      return names_of(value, Tag{})[static_cast<size_t>(value)];
    } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      return value;
    } else if constexpr (requires { value.begin(); }) {
      Json list = Json::array();
      for (auto& item : value) list.push_back(of(item));
      return list;
    } else {
      Writer writer;
      fields(value, writer);
      return std::move(writer.object);
    }
  }

  void operator()(const char* key, const auto& value) { object[key] = of(value); }
  template <typename T>
  void operator()(const char* key, const std::optional<T>& value) {
    if (value) object[key] = of(*value);
  }

  Json object = Json::object();
};

// A missing key leaves its field alone. It throws nlohmann's exceptions or std::invalid_argument.
struct Reader : Tag {
  template <typename T>
  static void read(const Json& json, T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      value = number_within<T>(json, -0x1p128, 0x1p128);
    } else if constexpr (std::is_same_v<T, bool>) {
      value = json.get<bool>();
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = escaped(json.get<std::string>());
    } else if constexpr (std::is_integral_v<T>) {
      const uint64_t most = std::is_unsigned_v<T> ? UINT64_MAX : uint64_t{1} << 41U;
      const bool is_count = json.is_number_unsigned() || (json.is_number_integer() && json >= 0);
      if (!is_count || json.get<uint64_t>() > most)
        throw std::invalid_argument((json.is_number() ? json.dump() : "a value") +
                                    " is out of range for a count");
      value = json.get<T>();
    } else if constexpr (std::is_enum_v<T>) {
      const auto names = names_of(value, Tag{});
      const auto found = std::ranges::find(names, json.get<std::string>());
      if (found == names.end()) throw std::invalid_argument(json.dump() + " is unknown");
      value = static_cast<T>(found - names.begin());
    } else if constexpr (std::is_same_v<T, std::vector<int32_t>>) {  // indices, where -1 is none
      value.clear();
      for (const Json& item : json.get_ref<const Json::array_t&>()) {
        if (!item.is_number_integer() || item.get<double>() < -1 || item.get<double>() > INT32_MAX)
          throw std::invalid_argument("a value is out of range for an index");
        value.push_back(item.get<int32_t>());
      }
    } else if constexpr (requires { value.begin(); }) {
      value.clear();
      for (const Json& item : json.get_ref<const Json::array_t&>())
        read(item, value.emplace_back());
    } else {
      Reader reader{{}, json, {}};
      fields(value, reader);
      // To pass over a key of a later release would change the model unseen.
      for (const auto& [key, unused] : json.get_ref<const Json::object_t&>()) {
        if (std::ranges::count(reader.known, key) == 0)
          throw std::invalid_argument(Json(key).dump() + " is unknown");
      }
    }
  }
  template <typename T>
  static void read(const Json& json, std::optional<T>& value) {
    T read_value{};
    read(json, read_value);
    value = std::move(read_value);
  }

  void operator()(const char* key, auto& value) {
    known.emplace_back(key);
    if (object.contains(key)) read(object.at(key), value);
  }

  const Json& object;
  std::vector<std::string_view> known;
};

}  // namespace enginebench::json_fields
