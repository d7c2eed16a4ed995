#include "runtime/host/system_files.h"

#include <fstream>

namespace enginebench {

std::optional<std::string> read_entry(const std::filesystem::path& file, std::string_view key) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with(key)) continue;
    const size_t start = line.find_first_not_of(" \t:", key.size());
    if (start != key.size() && start != std::string::npos) return line.substr(start);
  }
  return std::nullopt;
}

std::optional<int64_t> read_number_entry(const std::filesystem::path& file, std::string_view key) {
  const auto entry = read_entry(file, key);
  if (!entry) return std::nullopt;
  return std::strtoll(entry->c_str(), nullptr, 10);
}

std::string read_word(const std::filesystem::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

std::optional<int64_t> read_number(const std::filesystem::path& file, int index) {
  std::ifstream stream(file);
  int64_t number = 0;
  for (int i = 0; i <= index; ++i) stream >> number;
  if (!stream) return std::nullopt;
  return number;
}

}  // namespace enginebench
