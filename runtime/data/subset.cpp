#include "runtime/data/subset.h"

#include <cctype>

#include "core/names.h"

namespace enginebench {
namespace {

constexpr std::pair<std::string_view, Subset> kSubsetWords[] = {{"train", Subset::train},
                                                                {"training", Subset::train},
                                                                {"trainval", Subset::train},
                                                                {"trn", Subset::train},
                                                                {"val", Subset::validation},
                                                                {"valid", Subset::validation},
                                                                {"validate", Subset::validation},
                                                                {"validating", Subset::validation},
                                                                {"validation", Subset::validation},
                                                                {"dev", Subset::validation},
                                                                {"eval", Subset::validation},
                                                                {"evaluation", Subset::validation},
                                                                {"test", Subset::test},
                                                                {"tests", Subset::test},
                                                                {"testing", Subset::test},
                                                                {"tst", Subset::test},
                                                                {"holdout", Subset::test}};

// People write these onto a part's word with nothing in between, as in "xtrain" and "testset".
constexpr std::string_view kAffixes[] = {"x",      "y",      "set",  "data",  "dataset",
                                         "images", "labels", "imgs", "split", "photos"};

void add_word(std::vector<std::string>& words, std::string_view word) {
  for (const std::string_view affix : kAffixes) {
    if (!word.starts_with(affix) && !word.ends_with(affix)) continue;
    for (const size_t cut : {affix.size(), word.size() - affix.size()}) {
      const std::string_view first = word.substr(0, cut);
      const std::string_view second = word.substr(cut);
      if ((first == affix && subset_of_word(second)) ||
          (second == affix && subset_of_word(first))) {
        words.emplace_back(first);
        words.emplace_back(second);
        return;
      }
    }
  }
  if (!word.empty()) words.emplace_back(word);
}

}  // namespace

std::vector<std::string> words_of(std::string_view name) {
  std::string lowered = lower_case(name);
  // MNIST's word for its 10,000 test images.
  if (const size_t at = lowered.find("t10k"); at != std::string::npos)
    lowered.replace(at, 4, "test");
  std::vector<std::string> words;
  size_t start = 0;
  for (size_t i = 0; i <= name.size(); ++i) {
    const auto letter = static_cast<unsigned char>(lowered[i]);
    const bool is_letter = std::isalpha(letter) != 0 || letter >= 0x80;
    const auto is_capital = [&](size_t at) { return name[at] >= 'A' && name[at] <= 'Z'; };
    if (is_letter && (i == start || !is_capital(i) || is_capital(i - 1))) continue;
    add_word(words, std::string_view(lowered).substr(start, i - start));
    start = is_letter ? i : i + 1;
  }
  return words;
}

std::optional<Subset> subset_of_word(std::string_view word) {
  for (const auto& [known, subset] : kSubsetWords) {
    if (word == known) return subset;
  }
  return std::nullopt;
}

std::optional<Subset> subset_named(std::string_view name) {
  std::optional<Subset> last;
  for (const std::string& word : words_of(name)) {
    if (const auto subset = subset_of_word(word)) last = subset;
  }
  return last;
}

}  // namespace enginebench
