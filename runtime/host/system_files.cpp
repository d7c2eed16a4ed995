#include "runtime/host/system_files.h"

#include <fstream>

#include "core/names.h"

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

bool runs_under_wsl(const std::filesystem::path& root) {
  // A kernel of the user's own may have any name, and then only the GPUs' device tells.
  std::error_code absent;
  return lower_case(read_word(root / "proc/sys/kernel/osrelease")).find("microsoft") !=
             std::string::npos ||
         std::filesystem::exists(root / "dev/dxg", absent);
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
