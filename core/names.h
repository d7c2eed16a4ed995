#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// Lists of names, and messages about one that the user got wrong.
namespace enginebench {

std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string_view> names);

// "; did you mean PREFIXnearest?", or nothing if no name is close.
std::string suggestion(std::string_view typed, std::span<const std::string_view> names,
                       std::string_view prefix = "");

std::string lower_case(std::string_view text);

// The place of `typed` among `names`, whatever its case. Throws "unknown WHAT ..." otherwise.
size_t choose(std::string_view what, std::string_view typed,
              std::span<const std::string_view> names);

}  // namespace enginebench
