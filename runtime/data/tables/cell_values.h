#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "models/preprocessing.h"

// What the text of a spreadsheet's cell stands for.
namespace enginebench {

// It may have marks between its thousands, a currency's sign or a percent sign.
std::optional<double> number_in(std::string_view cell, DecimalMark mark);

// Empty, or a word such as NA.
bool is_missing(std::string_view cell);

// The same for names and categories that differ only in letter case, spaces and underscores.
std::string plain_spelling(std::string_view cell);

}  // namespace enginebench
