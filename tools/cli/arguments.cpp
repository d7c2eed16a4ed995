#include "tools/cli/arguments.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "tools/cli/flag_files.h"
#include "tools/cli/flags.h"
#include "tools/cli/tf_flags.h"

namespace enginebench::cli {
namespace {

std::string with_underscores(std::string_view name) {
  std::string result(name);
  std::ranges::replace(result, '-', '_');
  return result;
}

// Whether the flag is a switch. Empty if there is no such flag.
std::optional<bool> is_switch(std::string_view name) {
  if (const Flag* flag = find_flag(name)) return flag->is_switch();
  if (const TfFlag* flag = find_tf_flag(name)) return flag->type == TfFlag::Type::boolean;
  return std::nullopt;
}

std::string_view without_no(std::string_view name) {
  return name.substr(name.starts_with("no_") ? 3 : name.starts_with("no") ? 2 : 0);
}

[[noreturn]] void refuse_unknown(std::string_view name, Command command) {
  for (const std::string_view spelling : {name, without_no(name)}) {
    const std::string_view advice = advice_on_removed_flag(spelling);
    if (!advice.empty()) throw bad_input("tf_cnn_benchmarks removed --{}; {}", spelling, advice);
  }
  // The nearest name would mislead for these.
  if (name.ends_with("bf16") || name == "dtype")
    throw bad_input("unknown flag --{}; did you mean --precision=bf16?", name);
  if (name == "latency") throw bad_input("unknown flag --latency; --forward_only reports it");
  std::vector<std::string_view> names;
  const Commands own = flag_owners(command);
  for (const Flag& flag : all_flags()) {
    if ((flag.commands & own) != 0) names.push_back(flag.name);
  }
  for (const TfFlag& flag : tf_flags()) {
    if ((own & only(Command::bench)) != 0 && find_flag(flag.name) == nullptr)
      names.push_back(flag.name);
  }
  const std::string hint = suggestion(name, names, "--");
  throw bad_input("unknown flag --{}{}", name,
                  hint.empty()
                      ? fmt::format("; enginebench {} --help lists the flags", name_of(command))
                      : hint);
}

// The syntax: words to a command and settings.
class Scanner {
 public:
  Scanner(std::span<const std::string> words, Options& options) : rest_(words), options_(options) {
    for (size_t i = 0; i < words.size(); ++i) {
      const size_t equals = words[i].find('=');
      const std::string name = words[i].substr(0, equals);
      if (name != "--undefok" && name != "-undefok") continue;
      if (equals != std::string::npos) excuse(words[i].substr(equals + 1));
      if (equals == std::string::npos && i + 1 < words.size()) excuse(words[i + 1]);
    }
  }

  std::vector<Setting> scan() {
    while (!rest_.empty()) {
      const std::string_view word = take();
      if (word == "--" && options_.command == Command::compare) {
        options_.compare.turns.flags.assign(rest_.begin(), rest_.end());
        break;
      }
      if (word.size() > 1 && word.starts_with('-')) {
        read_flag(word.substr(word.starts_with("--") ? 2 : 1));
      } else {
        read_word(word);
      }
    }
    return settings_;
  }

 private:
  void excuse(std::string_view list) {
    for (const std::string_view name : split(list, ',')) excused_.insert(with_underscores(name));
  }

  std::string_view take() {
    const std::string_view word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  void read_flag(std::string_view word) {
    const size_t equals = word.find('=');
    const bool has_value = equals != std::string_view::npos;
    const std::string name = with_underscores(word.substr(0, equals));
    const std::string positive(without_no(name));

    if (const auto switches = is_switch(name)) {
      if (has_value || *switches) {
        settings_.push_back({name, std::string(has_value ? word.substr(equals + 1) : "true")});
      } else if (rest_.empty() || rest_.front().starts_with("--")) {
        const Flag* flag = find_flag(name);
        throw bad_input("--{0} needs a value, as in --{0}={1}", name,
                        flag != nullptr ? flag->value : "VALUE");
      } else {
        settings_.push_back({name, std::string(take())});
      }
    } else if (is_switch(positive).value_or(false)) {
      if (has_value) throw bad_input("--{} takes no value; write --{}=false", name, positive);
      settings_.push_back({positive, "false"});
    } else if (!excused_.contains(name) && !excused_.contains(positive)) {
      refuse_unknown(name, likely_command());
    }
  }

  void read_word(std::string_view word) {
    const std::string lowered = lower_case(word);
    const bool follows_switch = !settings_.empty() && *is_switch(settings_.back().name);
    if (lowered == "help") {
      options_.help = true;
    } else if (follows_switch && (lowered == "true" || lowered == "false")) {
      throw bad_input("a switch takes no separate word; write --{}={}", settings_.back().name,
                      word);
    } else if (options_.command == Command::compare || options_.command == Command::report) {
      options_.files.emplace_back(word);
    } else if (options_.command_was_named && !settings_.empty() && settings_.back().name == "tub") {
      settings_.push_back({"tub", std::string(word)});  // as in donkey train, and from a shell's *
    } else if (options_.command == Command::predict && !lowered.ends_with(".safetensors")) {
      settings_.push_back({"data_dir", std::string(word)});
    } else if (options_.command_was_named) {
      throw bad_input("unexpected argument '{0}'; values go with a flag, as in --{1}={0}", word,
                      lowered.ends_with(".safetensors") ? checkpoint_flag() : "data_dir");
    } else {
      options_.command = static_cast<Command>(choose("command", word, kCommandNames));
      options_.command_was_named = true;
    }
  }

  // It may come after its flags.
  Command likely_command() const {
    if (options_.command_was_named) return options_.command;
    const auto* name = std::ranges::find_first_of(kCommandNames, rest_);
    return name == kCommandNames.end() ? Command::bench
                                       : static_cast<Command>(name - kCommandNames.begin());
  }

  std::string_view checkpoint_flag() const {
    const bool saves = options_.command == Command::bench || options_.command == Command::train;
    return saves ? "save" : "checkpoint";
  }

  std::span<const std::string> rest_;
  Options& options_;
  std::set<std::string> excused_;
  std::vector<Setting> settings_;
};

std::string as_flag(const Setting& setting) {
  return fmt::format("--{}={}", setting.name, setting.value);
}

void check_applies(const Flag& flag, Command command) {
  if ((flag.commands & only(command)) != 0) return;
  throw bad_input("--{0} is a flag of {1}, not of {2}; see enginebench {2} --help", flag.name,
                  join(names_in(flag.commands)), name_of(command));
}

// Also checks that the value is of the flag's type.
bool is_default(const TfFlag& flag, const FlagValue& value) {
  const FlagValue usual(flag.name, flag.default_value);
  switch (flag.type) {
    case TfFlag::Type::boolean:
      return value.boolean() == (flag.default_value == "true");
    case TfFlag::Type::number: {
      const double number = value.number();
      return !flag.default_value.empty() && number == usual.number();
    }
    case TfFlag::Type::text:
      break;
  }
  return lower_case(value.text()) == flag.default_value;
}

void apply(const Setting& setting, Options& options) {
  const FlagValue value(setting.name, setting.value);
  const Flag* own = find_flag(setting.name);
  if (options.command == Command::sweep &&
      (own == nullptr || (own->commands & only(Command::sweep)) == 0))
    return options.sweep.bench_settings.push_back(setting);
  if (own != nullptr) {
    check_applies(*own, options.command);
    return own->apply(options, value);
  }
  const TfFlag& flag = *find_tf_flag(setting.name);
  const bool at_default = is_default(flag, value);
  if (flag.support == TfFlag::Support::no_effect) {
    options.tf.without_effect.push_back(flag.name);
  } else if (!at_default) {
    throw bad_input("--{}={} is not supported. {}", flag.name, setting.value, flag.reason);
  }
}

}  // namespace

Options parse_arguments(std::span<const std::string_view> arguments) {
  Options options;
  const std::vector<std::string> words = expand_flag_files(arguments, options.flag_files);
  const std::vector<Setting> settings = Scanner(words, options).scan();
  std::map<std::string_view, const Setting*> last;
  for (const Setting& setting : settings) last[setting.name] = &setting;
  for (const Setting& setting : settings) {
    const Flag* flag = find_flag(setting.name);
    if (last[setting.name] == &setting || (flag != nullptr && flag->accumulates))
      apply(setting, options);
  }
  options.settings = settings;
  settle_combinations(options);
  return options;
}

Options with_flags(const Options& options, std::vector<std::string> weaker,
                   const std::vector<std::string>& stronger) {
  std::vector<std::string> words = std::move(weaker);
  words.emplace(words.begin(), name_of(options.command));
  for (const Setting& setting : options.settings) words.push_back(as_flag(setting));
  words.insert(words.end(), stronger.begin(), stronger.end());
  Options changed = parse_arguments(std::vector<std::string_view>(words.begin(), words.end()));
  changed.flag_files = options.flag_files;
  changed.json = options.json;
  return changed;
}

std::vector<std::string> flags_for_bench(const Options& options,
                                         std::vector<std::string_view> left_out) {
  left_out.insert(left_out.end(), {"json", "repeats"});
  std::vector<std::string> flags;
  for (const Setting& setting : options.settings) {
    const Flag* flag = find_flag(setting.name);
    if (std::ranges::count(left_out, setting.name) == 0 &&
        (flag == nullptr || (flag->commands & only(Command::bench)) != 0))
      flags.push_back(as_flag(setting));
  }
  return flags;
}

}  // namespace enginebench::cli
