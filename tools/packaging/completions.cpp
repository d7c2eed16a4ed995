#include <fmt/ranges.h>

#include <algorithm>

#include "core/names.h"
#include "models/zoo/catalog.h"
#include "tools/cli/help.h"
#include "tools/packaging/manuals.h"

namespace enginebench::cli {
namespace {

constexpr std::string_view kBash = R"sh(# Completion of enginebench for bash.
_enginebench() {{
  local line=${{COMP_LINE:0:COMP_POINT}} command="" flags word words
  read -ra words <<<"${{line% *}}"
  for word in "${{words[@]:1}}"; do
    [[ -n $command || " {commands} " != *" $word "* ]] || command=$word
  done
  word=${{line##* }}
  case $command in
{flags}  esac
  [[ $word == -* || " $flags" != *" ${{words[-1]}}="* ]] || word=${{words[-1]}}=$word
  case $word in
{values}    --*=*) COMPREPLY=() && return ;;
    -*) words=("$flags") ;;
    *) [[ -z $command ]] && words=("{commands}") || words=() ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "${{words[*]}}" -- "${{word#*=}}")
  [[ ${{COMPREPLY[0]:-}} != *= ]] || compopt -o nospace 2>/dev/null || true
}}
complete -o default -F _enginebench enginebench
)sh";

constexpr std::string_view kZsh = R"sh(#compdef enginebench
local -a flags commands
commands=(
{commands})
case $words[2] in
{flags}esac
_arguments $flags '1:command:{{_describe command commands}}' '*:file:_files'
)sh";

std::vector<Flag> flags_of(Command command) { return listed_flags(flag_owners(command)); }

// Bench is the command when none is named.
std::string pattern_of(Command command) {
  return std::string(command == Command::bench ? "*" : name_of(command));
}

// The last of the shell's cases has to be the one for all others.
std::vector<Command> commands_with_bench_last() {
  std::vector<Command> commands = commands_in(~only(Command::bench));
  commands.push_back(Command::bench);
  return commands;
}

bool is_usually_on(const Flag& flag) {
  return flag.is_switch() && flag.help.find(fmt::format("--no{}", flag.name)) != std::string::npos;
}

// Empty unless the flag takes one of a list.
std::string choices_of(const Flag& flag) {
  if (flag.name == "model") return fmt::to_string(fmt::join(model_names(), " "));
  if (flag.name == "num_classes") return "auto";
  const std::vector<std::string_view> choices = split(flag.value, '|');
  return choices.size() > 1 ? fmt::to_string(fmt::join(choices, " ")) : "";
}

bool takes_a_path(const Flag& flag) {
  return flag.value == "FILE" || flag.value == "PATH" || flag.value == "FOLDER";
}

// For single quotes, inside the brackets and colons of zsh's _arguments.
std::string zsh_escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == ':') result += '\\';
    result += c == '\'' ? "'\\''" : std::string(1, c);
  }
  return result;
}

std::string zsh_specification(const Flag& flag) {
  const std::string help = zsh_escaped(flag.help);
  if (flag.is_switch())
    return fmt::format("    '--{}{}[{}]'\n", is_usually_on(flag) ? "no" : "", flag.name, help);
  const std::string choices = choices_of(flag);
  const std::string action = takes_a_path(flag) ? "_files"
                             : choices.empty()  ? " "
                                                : "(" + choices + ")";
  return fmt::format("    '{}--{}=[{}]:{}:{}'\n", flag.accumulates ? "*" : "", flag.name, help,
                     zsh_escaped(flag.value), action);
}

}  // namespace

std::string bash_completion() {
  std::string flags;
  for (const Command command : commands_with_bench_last()) {
    std::vector<std::string> words;
    for (const Flag& flag : flags_of(command)) {
      words.push_back(fmt::format("--{}{}{}", is_usually_on(flag) ? "no" : "", flag.name,
                                  flag.is_switch() ? "" : "="));
    }
    flags += fmt::format("    {}) flags='{}' ;;\n", pattern_of(command), fmt::join(words, " "));
  }
  std::string values;
  for (const Flag& flag : listed_flags(kAllCommands)) {
    const std::string choices = choices_of(flag);
    if (!choices.empty()) values += fmt::format("    --{}=*) words=({}) ;;\n", flag.name, choices);
  }
  const std::string commands = fmt::to_string(fmt::join(kCommandNames, " "));
  return fmt::format(kBash, fmt::arg("commands", commands), fmt::arg("flags", flags),
                     fmt::arg("values", values));
}

std::string zsh_completion() {
  std::string commands;
  std::string flags;
  for (const Command command : commands_with_bench_last()) {
    commands += fmt::format("  '{}:{}'\n", name_of(command), zsh_escaped(summary_of(command)));
    flags += fmt::format("  {}) flags=(\n", pattern_of(command));
    for (const Flag& flag : flags_of(command)) flags += zsh_specification(flag);
    flags += "  ) ;;\n";
  }
  return fmt::format(kZsh, fmt::arg("commands", commands), fmt::arg("flags", flags));
}

}  // namespace enginebench::cli
