#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// Readers for the files of /proc and /sys. A file or entry that is missing gives nothing.
namespace enginebench {

// The rest of the first line that starts with `key` and a separator.
std::optional<std::string> read_entry(const std::filesystem::path& file, std::string_view key);
std::optional<int64_t> read_number_entry(const std::filesystem::path& file, std::string_view key);

// Whether this is the Linux inside Windows, where the cards and their driver belong to Windows.
bool runs_under_wsl(const std::filesystem::path& root = "/");

std::string read_word(const std::filesystem::path& file);

// The file's `index`-th word, if the words up to there are numbers.
std::optional<int64_t> read_number(const std::filesystem::path& file, int index = 0);

}  // namespace enginebench
