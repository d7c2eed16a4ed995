#include "tools/cli/arguments.h"

#include <algorithm>

#include "core/error.h"
#include "tools/cli/flags.h"

namespace enginebench::cli {
namespace {

const Flag* find_flag(std::string_view name) {
  const auto flag = std::ranges::find(all_flags(), name, &Flag::name);
  return flag == all_flags().end() ? nullptr : &*flag;
}

const Flag* find_negated_switch(std::string_view name) {
  if (!name.starts_with("no")) return nullptr;
  const Flag* flag = find_flag(name.substr(name.starts_with("no_") ? 3 : 2));
  return flag != nullptr && flag->is_switch() ? flag : nullptr;
}

[[noreturn]] void refuse_unknown(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Flag& flag : all_flags()) names.push_back(flag.name);
  const std::string hint = suggestion(name, names, "--");
  throw bad_input("unknown flag --{}{}", name, hint.empty() ? "; --help lists the flags" : hint);
}

void check_applies(const Flag& flag, Command command) {
  if ((flag.commands & only(command)) != 0) return;
  std::vector<std::string_view> takers;
  for (size_t i = 0; i < kCommandNames.size(); ++i) {
    if ((flag.commands & only(static_cast<Command>(i))) != 0) takers.push_back(kCommandNames[i]);
  }
  throw bad_input("--{} is a flag of {}, not of {}; see enginebench {} --help", flag.name,
                  join(takers), name_of(command), name_of(command));
}

class Parser {
 public:
  explicit Parser(std::span<const std::string_view> arguments) : rest_(arguments) {}

  Options parse() {
    while (!rest_.empty()) {
      const std::string_view word = take();
      if (word.size() > 1 && word.starts_with('-')) {
        read_flag(word.substr(word.starts_with("--") ? 2 : 1));
      } else {
        read_word(word);
      }
    }
    for (const Flag* flag : seen_) check_applies(*flag, options_.command);
    return options_;
  }

 private:
  std::string_view take() {
    const std::string_view word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  void read_flag(std::string_view word) {
    const size_t equals = word.find('=');
    std::string name(word.substr(0, equals));
    std::ranges::replace(name, '-', '_');
    const bool has_value = equals != std::string_view::npos;
    std::string_view value = has_value ? word.substr(equals + 1) : "true";

    const Flag* flag = find_flag(name);
    if (flag == nullptr) {
      flag = find_negated_switch(name);
      if (flag == nullptr) refuse_unknown(name);
      if (has_value) throw bad_input("--{} takes no value; write --{}=false", name, flag->name);
      value = "false";
    } else if (!has_value && !flag->is_switch()) {
      if (rest_.empty() || rest_.front().starts_with("--")) {
        throw bad_input("--{0} needs a value: --{0}={1}", name, flag->value);
      }
      value = take();
    }
    flag->apply(options_, {flag->name, value});
    seen_.push_back(flag);
  }

  void read_word(std::string_view word) {
    const std::string lowered = lower_case(word);
    if (lowered == "help") {
      options_.help = true;
    } else if (!seen_.empty() && seen_.back()->is_switch() &&
               (lowered == "true" || lowered == "false")) {
      throw bad_input("a switch takes no separate word; write --{}={}", seen_.back()->name, word);
    } else if (options_.command_was_named) {
      throw bad_input("unexpected argument '{}'; values go with a flag, as in --data_dir={}", word,
                      word);
    } else {
      options_.command = static_cast<Command>(choose("command", word, kCommandNames));
      options_.command_was_named = true;
    }
  }

  std::span<const std::string_view> rest_;
  Options options_;
  std::vector<const Flag*> seen_;
};

}  // namespace

Options parse_arguments(std::span<const std::string_view> arguments) {
  return Parser(arguments).parse();
}

}  // namespace enginebench::cli
