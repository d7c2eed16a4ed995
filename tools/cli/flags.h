#pragma once

#include "tools/cli/flag_value.h"
#include "tools/cli/options.h"

namespace enginebench::cli {

// A set of commands.
using Commands = unsigned;
constexpr Commands only(Command command) { return 1U << static_cast<unsigned>(command); }
// Those whose flags the command takes, as a sweep passes bench's on.
constexpr Commands flag_owners(Command command) {
  return only(command) | (command == Command::sweep ? only(Command::bench) : 0);
}
constexpr Commands kAllCommands = ~0U;
std::vector<Command> commands_in(Commands commands);
std::vector<std::string_view> names_in(Commands commands);

struct Flag {
  std::string_view name;
  std::string_view value;  // as the help shows it; empty for a switch
  Commands commands;
  std::string_view help;  // empty for a flag that the help leaves out
  void (*apply)(Options& options, const FlagValue& value);
  bool accumulates = false;  // otherwise only the last repeat counts

  bool is_switch() const { return value.empty(); }
};

struct FlagGroup {
  std::string_view title;
  std::span<const Flag> flags;
};

std::span<const FlagGroup> flag_groups();
std::span<const Flag> all_flags();
const Flag* find_flag(std::string_view name);

// Throws for flags that exclude each other, and turns those that stand for others into them.
void settle_combinations(Options& options);

}  // namespace enginebench::cli
