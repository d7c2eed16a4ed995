#pragma once

#include <nlohmann/json.hpp>

#include "core/error.h"
#include "runtime/files/json.h"

namespace enginebench {

// An object in a config.json. A key that is absent or null takes the default, and a wrong value
// gives an error that names the file and the key.
class ConfigFile {
 public:
  // Throws unless the text is a JSON object.
  ConfigFile(std::string_view text, std::string origin);

  const SortedJson& json() const { return json_; }
  const std::string& origin() const { return origin_; }
  bool has(const char* key) const { return !at(key).is_null(); }
  // Null if it is absent.
  const SortedJson& at(const char* key) const;
  // Empty if it is absent.
  ConfigFile section(const char* key) const;

  int64_t count(const char* key, int64_t usual, int64_t least, int64_t most) const;
  double number(const char* key, double usual, double least, double most) const;
  float rate(const char* key, float usual) const;
  bool flag(const char* key, bool usual) const;
  std::string text(const char* key, const std::string& usual) const;
  // A single number stands for that many of it.
  std::vector<double> numbers(const char* key, std::vector<double> usual, double least,
                              double most) const;

  // For a setting that would change the network in a way that is not supported.
  void require_usual(const char* key, const SortedJson& usual) const;
  [[noreturn]] void refuse(const char* key, std::string_view supported) const;

 private:
  SortedJson json_;
  std::string origin_;
};

}  // namespace enginebench
