#include "runtime/data/array_names.h"

#include <algorithm>

#include "core/names.h"

namespace enginebench {
namespace {

constexpr std::string_view kExampleWords[] = {"x",        "images",  "image",   "imgs",
                                              "img",      "data",    "input",   "inputs",
                                              "features", "samples", "examples"};
constexpr std::string_view kLabelWords[] = {"y", "labels", "label", "targets", "target"};
constexpr std::string_view kTokenInputs[] = {"input_ids", "attention_mask", "token_type_ids"};

// The input's name alone, or with a part's word before or after it.
std::optional<ArrayName> as_name_of(const std::string& input, std::string_view text) {
  constexpr std::string_view kSeparators = "_-. ";
  ArrayName name{.role = {}, .subset = {}, .prefix = {}, .vagueness = -1, .input = input};
  if (text == input) return name;
  for (const bool comes_first : {true, false}) {
    if (comes_first ? !text.starts_with(input) : !text.ends_with(input)) continue;
    std::string word =
        lower_case(text.substr(comes_first ? input.size() : 0, text.size() - input.size()));
    std::erase_if(word,
                  [&](char letter) { return kSeparators.find(letter) != std::string_view::npos; });
    name.subset = subset_of_word(word);
    if (name.subset) return name;
  }
  return std::nullopt;
}

ArrayName parse_usual_name(std::string_view text) {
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
    name.input = input;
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

}  // namespace

ArrayName parse_array_name(std::string_view text, const DataSpec& model) {
  ArrayName usual = parse_usual_name(text);
  if (!model.is_imported) return usual;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    std::optional<ArrayName> name = as_name_of(model.inputs[i].name, text);
    if (!name) continue;
    name->role = i == model.main_input() ? ArrayRole::examples : ArrayRole::other_input;
    return *name;
  }
  // Nothing says which of several inputs an x would be.
  if (usual.role == ArrayRole::examples &&
      std::ranges::count(model.inputs, false, &DataInput::may_be_absent) > 1)
    usual.role.reset();
  if (as_name_of("mask", text) || as_name_of("masks", text))
    return {ArrayRole::labels, usual.subset, {}, 2};
  return usual;
}

}  // namespace enginebench
