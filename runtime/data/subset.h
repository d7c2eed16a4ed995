#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The parts that data comes in, and the names that people give them.
namespace enginebench {

enum class Subset { train, validation, test };
inline constexpr std::array<std::string_view, 3> kSubsetNames = {"train", "validation", "test"};

inline std::string_view name_of(Subset subset) { return kSubsetNames[static_cast<size_t>(subset)]; }
// As in "the training part".
inline std::string_view title_of(Subset subset) {
  return subset == Subset::train ? "training" : name_of(subset);
}

// The words of a name in lower case, without its numbers: "seg_Train2", "segTrain" and "seg
// trainset" all start with "seg" and "train".
std::vector<std::string> words_of(std::string_view name);

// The part that one of those words stands for.
std::optional<Subset> subset_of_word(std::string_view word);

// The part that the name of a folder, file or array speaks of. Of several, the last counts.
std::optional<Subset> subset_named(std::string_view name);

}  // namespace enginebench
