#include "runtime/data/array_names.h"

#include <algorithm>

namespace enginebench {
namespace {

constexpr std::string_view kExampleWords[] = {"x",        "images",  "image",   "imgs",
                                              "img",      "data",    "input",   "inputs",
                                              "features", "samples", "examples"};
constexpr std::string_view kLabelWords[] = {"y", "labels", "label", "targets", "target"};
constexpr std::string_view kTokenInputs[] = {"input_ids", "attention_mask", "token_type_ids"};

}  // namespace

ArrayName parse_array_name(std::string_view text) {
  ArrayName name{{}, subset_named(text), {}};
  std::vector<std::string> words = words_of(text);
  std::erase_if(words, [](const std::string& word) {
    return subset_of_word(word).has_value() || word == "set";
  });
  if (words.size() > 1 && words.back() == "data") words.pop_back();  // as in y_data
  if (words.empty()) return name;

  for (const std::string_view input : kTokenInputs) {
    if (words != words_of(input)) continue;
    name.role = input == kTokenInputs[0] ? ArrayRole::examples : ArrayRole::other_input;
    name.token_input = input;
    return name;
  }
  // Only the last word counts, so that label_names and x_mean are neither.
  if (std::ranges::count(kExampleWords, words.back()) > 0) name.role = ArrayRole::examples;
  if (std::ranges::count(kLabelWords, words.back()) > 0) name.role = ArrayRole::labels;
  name.vagueness = words.back().size() > 1 ? 1 : 0;
  words.pop_back();
  for (const std::string& word : words) name.prefix += word + ' ';
  name.vagueness += 2 * static_cast<int>(words.size());
  // x2 is another array than x.
  if (!text.empty() && text.back() >= '0' && text.back() <= '9') name.vagueness += 2;
  return name;
}

}  // namespace enginebench
