#include "tools/cli/help.h"

#include <fmt/core.h>

#include "tools/cli/flags.h"

namespace enginebench::cli {

std::string help_text(const Options& options) {
  constexpr std::array<std::string_view, kCommandNames.size()> kSummaries = {
      "times training steps on synthetic data, or on --data_dir (the default)",
      "trains on --data_dir",
      "scores a --checkpoint on --data_dir",
      "runs a --checkpoint on --data_dir",
      "writes a Donkey Car --checkpoint as the .tflite file that the car loads",
      "says whether this host trains as fast as it should, and why not",
      "runs bench for each combination; any flag of bench may be a list, as in --isa=avx,avx2",
      "judges B against A: compare A.json B.json, or compare --a=COMMAND --b=COMMAND -- FLAGS",
      "draws results as one HTML page: report FILES --output=report.html",
      "checks a device's numbers against the reference backend",
      "lists the models"};
  constexpr size_t kColumn = 26;

  std::string text = "usage: enginebench [COMMAND] [FLAGS]\n\n";
  for (size_t i = 0; i < kCommandNames.size(); ++i) {
    if (options.command_was_named && options.command != static_cast<Command>(i)) continue;
    text += fmt::format("  {:<9}{}\n", kCommandNames[i], kSummaries[i]);
  }
  text += '\n';
  for (const Flag& flag : all_flags()) {
    const bool applies = !options.command_was_named || (flag.commands & only(options.command)) != 0;
    if (flag.help.empty() || !applies) continue;
    std::string usage =
        fmt::format("  --{}{}{}", flag.name, flag.is_switch() ? "" : "=", flag.value);
    if (usage.size() >= kColumn) {
      text += usage + "\n";
      usage.clear();
    }
    text += fmt::format("{:<{}}{}\n", usage, kColumn, flag.help);
  }
  return text;
}

}  // namespace enginebench::cli
