#include "tools/cli/help.h"

#include <fmt/format.h>

namespace enginebench::cli {

std::string_view summary_of(Command command) {
  constexpr std::array<std::string_view, kCommandNames.size()> kSummaries = {
      "times training steps on synthetic data, or on --data_dir (the default)",
      "trains on --data_dir",
      "scores a --checkpoint on --data_dir",
      "answers with a --checkpoint for photos, folders or other data: predict --checkpoint=FILE "
      "PATHS",
      "writes a --checkpoint as an .onnx file, a folder for timm or transformers, or a Donkey "
      "Car's .tflite file",
      "says whether this host trains as fast as it should, and why not",
      "runs bench for each combination; any flag of bench may be a list, as in --isa=avx,avx2",
      "judges B against A: compare A.json B.json, or compare --a=COMMAND --b=COMMAND -- FLAGS",
      "draws results as one HTML page: report FILES --output=report.html",
      "checks a device's numbers against the reference backend",
      "lists the models"};
  return kSummaries[static_cast<size_t>(command)];
}

std::vector<Flag> listed_flags(Commands commands) {
  std::vector<Flag> listed;
  for (const Flag& flag : all_flags()) {
    if (!flag.help.empty() && (flag.commands & commands) != 0) listed.push_back(flag);
  }
  return listed;
}

std::string usage_of(const Flag& flag) {
  return fmt::format("--{}{}{}", flag.name, flag.is_switch() ? "" : "=", flag.value);
}

std::string help_text(const Options& options) {
  constexpr size_t kColumn = 26;
  const Commands commands = options.command_was_named ? only(options.command) : kAllCommands;

  std::string text = "usage: enginebench [COMMAND] [FLAGS]\n\n";
  for (const Command command : commands_in(commands))
    text += fmt::format("  {:<9}{}\n", name_of(command), summary_of(command));
  text += '\n';
  for (const Flag& flag : listed_flags(commands)) {
    std::string usage = "  " + usage_of(flag);
    if (usage.size() >= kColumn) {
      text += usage + "\n";
      usage.clear();
    }
    text += fmt::format("{:<{}}{}\n", usage, kColumn, flag.help);
  }
  return text;
}

}  // namespace enginebench::cli
