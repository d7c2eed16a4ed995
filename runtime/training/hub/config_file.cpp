#include "runtime/training/hub/config_file.h"

#include "runtime/files/bounded_json.h"
#include "runtime/files/escaping.h"

namespace enginebench {

ConfigFile::ConfigFile(std::string_view text, std::string origin) : origin_(std::move(origin)) {
  try {
    check_json_limits(text);
  } catch (const JsonTooLarge& excess) {
    throw bad_input("{} is refused, as {}; check the path", origin_, excess.what());
  }
  json_ = SortedJson::parse(text, nullptr, false);
  if (!json_.is_object())
    throw bad_input("{} is cut off, or no JSON object; fetch it again", origin_);
}

const SortedJson& ConfigFile::at(const char* key) const {
  static const SortedJson absent;
  return json_.contains(key) ? json_.at(key) : absent;
}

ConfigFile ConfigFile::section(const char* key) const {
  if (has(key) && !at(key).is_object()) refuse(key, "an object");
  return {has(key) ? at(key).dump() : "{}", origin_};
}

int64_t ConfigFile::count(const char* key, int64_t usual, int64_t least, int64_t most) const {
  if (!has(key)) return usual;
  if (!at(key).is_number_integer() || at(key).get<int64_t>() < least ||
      at(key).get<int64_t>() > most)
    refuse(key, fmt::format("a whole number from {} to {}", least, most));
  return at(key).get<int64_t>();
}

double ConfigFile::number(const char* key, double usual, double least, double most) const {
  return numbers(key, {usual}, least, most)[0];
}

float ConfigFile::rate(const char* key, float usual) const {
  return static_cast<float>(number(key, usual, 0, 0.99));
}

bool ConfigFile::flag(const char* key, bool usual) const {
  if (has(key) && !at(key).is_boolean()) refuse(key, "true or false");
  return has(key) ? at(key).get<bool>() : usual;
}

std::string ConfigFile::text(const char* key, const std::string& usual) const {
  if (has(key) && !at(key).is_string()) refuse(key, "a name");
  return has(key) ? at(key).get<std::string>() : usual;
}

std::vector<double> ConfigFile::numbers(const char* key, std::vector<double> usual, double least,
                                        double most) const {
  const SortedJson& given = at(key);
  for (size_t i = 0; has(key) && i < usual.size(); ++i) {
    const SortedJson& item = given.is_array() && given.size() == usual.size() ? given[i] : given;
    if (!item.is_number() || item.get<double>() < least || item.get<double>() > most)
      refuse(key,
             fmt::format("{} from {} to {}",
                         usual.size() == 1 ? "a number" : fmt::format("{} numbers", usual.size()),
                         least, most));
    usual[i] = item.get<double>();
  }
  return usual;
}

void ConfigFile::require_usual(const char* key, const SortedJson& usual) const {
  if (has(key) && at(key) != usual) refuse(key, usual.is_null() ? "none" : usual.dump());
}

void ConfigFile::refuse(const char* key, std::string_view supported) const {
  constexpr size_t kMostShown = 80;
  throw bad_input("{} has {} {}, and enginebench supports {}; use another model", origin_,
                  escaped(key), escaped(at(key).dump().substr(0, kMostShown)), supported);
}

}  // namespace enginebench
