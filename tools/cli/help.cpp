#include "tools/cli/help.h"

#include <fmt/format.h>

namespace enginebench::cli {
namespace {

constexpr size_t kScreenWidth = 80;

struct CommandHelp {
  std::string_view summary;
  std::string_view operands;  // in the usage line
  std::string_view required;  // these two are names of flags, with spaces between them
  std::string_view common;
  std::string_view examples;  // on a line each, without the program's name
};

constexpr std::array<CommandHelp, kCommandNames.size()> kHelp = {{
    {"times training or inference of one model (the default)", "", "",
     "model batch_size device precision forward_only repeats json",
     "--model=resnet50 --batch_size=16 --repeats=5\n--model=mine.onnx --forward_only "
     "--batch_size=1"},
    {"trains a model on photos, a table, arrays or a Donkey Car's tub", "", "data_dir",
     "save model epochs target resume",
     "train --data_dir=photos --save=mine.safetensors\ntrain --data_dir=houses.csv --target=price "
     "--save=h.safetensors\ntrain --tub=data     # in a Donkey Car's folder"},
    {"gives a trained model's loss and accuracy", "", "checkpoint data_dir", "subset json",
     "eval --checkpoint=mine.safetensors --data_dir=photos\neval --checkpoint=models/pilot.tflite "
     "--tub=data"},
    {"gives a trained model's answers", "PATHS", "checkpoint", "data_dir top output json",
     "predict --checkpoint=mine.safetensors cat.jpg dog.jpg\npredict --checkpoint=pilot.tflite "
     "--tub=data --output=answers.csv"},
    {"writes a trained model for ONNX, timm, transformers or a Donkey Car", "", "checkpoint output",
     "", "export --checkpoint=mine.safetensors --output=mine.onnx"},
    {"says why this host, or your PyTorch, TensorFlow or JAX, is slow", "", "",
     "python data_dir against device json",
     "doctor --python=.venv/bin/python\ndoctor --against=laptop.json"},
    {"runs bench for each combination; any flag of bench may be a list", "", "",
     "suite repeats format json resume",
     "sweep --suite=threads\nsweep --model=resnet18 --isa=avx,avx2 --json=isa.json"},
    {"judges whether B is faster or slower than A", "[A.json B.json] [-- FLAGS]", "",
     "a b baseline fail_if_slower format",
     "compare before.json after.json --format=markdown\ncompare --a=old/enginebench "
     "--b=new/enginebench -- --threads=2\ncompare --baseline=before.json --fail_if_slower=5"},
    {"draws results as one HTML page", "FILES", "", "output",
     "report scores/*.json --output=fleet.html"},
    {"checks a device's numbers against the reference", "", "", "device precision model",
     "verify --device=gpu --precision=fp16"},
    {"lists the models, what each is for, and the data that it takes", "", "", "model json",
     "models\nmodels --model=mine.onnx"},
    {"scores this host for training and inference, in about a minute", "", "",
     "json label baseline fail_if_slower device",
     "score --label=node7 --json=node7.json\nscore --baseline=node7.json --fail_if_slower=5"},
}};

constexpr Command kOverviewOrder[] = {Command::score,        Command::doctor,  Command::bench,
                                      Command::sweep,        Command::compare, Command::report,
                                      Command::train,        Command::eval,    Command::predict,
                                      Command::export_model, Command::models,  Command::verify};
static_assert(std::size(kOverviewOrder) == kCommandNames.size());

constexpr std::string_view kOverviewEnd = R"(
Examples:
  enginebench score
  enginebench doctor --python=python3
  enginebench --model=resnet50 --batch_size=16
  enginebench train --data_dir=photos --save=mine.safetensors

enginebench COMMAND --help shows its flags, and --helpfull describes them all.
)";

// The text starts in that column, and its lines fit the screen.
std::string in_two_columns(const std::string& term, std::string_view text, size_t column) {
  std::string lines = "  " + term;
  size_t used = lines.size() + 2 > column ? kScreenWidth : lines.size();
  for (const std::string_view word : split(text, ' ')) {
    if (used + 1 + word.size() >= kScreenWidth) {
      lines += '\n';
      used = 0;
    }
    const size_t gap = used < column ? column - used : 1;
    lines.append(gap, ' ').append(word);
    used += gap + word.size();
  }
  return lines + '\n';
}

std::string described(const Flag& flag) { return in_two_columns(usage_of(flag), flag.help, 28); }

std::vector<const Flag*> flags_named(std::string_view names) {
  std::vector<const Flag*> flags;
  for (const std::string_view name : split(names, ' ')) {
    if (!name.empty()) flags.push_back(find_flag(name));
  }
  return flags;
}

std::string command_list() {
  std::string text = "usage: enginebench [COMMAND] [FLAGS]\n\n";
  for (const Command command : kOverviewOrder)
    text += fmt::format("  {:<9}{}\n", name_of(command), summary_of(command));
  return text;
}

// In full, or else only by name.
std::string grouped_flags(Commands commands, const std::vector<const Flag*>& left_out,
                          bool in_full) {
  std::string text;
  for (const FlagGroup& group : flag_groups()) {
    std::string entries;
    for (const Flag& flag : group.flags) {
      const auto is_it = [&](const Flag* other) { return other->name == flag.name; };
      if (flag.help.empty() || (flag.commands & commands) == 0 ||
          std::ranges::any_of(left_out, is_it))
        continue;
      entries +=
          in_full ? described(flag) : fmt::format("{}--{}", entries.empty() ? "" : " ", flag.name);
    }
    if (entries.empty()) continue;
    text += in_full ? fmt::format("\n{}:\n{}", group.title, entries)
                    : in_two_columns(std::string(group.title), entries, 14);
  }
  return text;
}

std::string command_help(Command command, bool in_full) {
  const CommandHelp& help = kHelp[static_cast<size_t>(command)];
  std::vector<const Flag*> shown = flags_named(help.required);
  std::string text = fmt::format("usage: enginebench {}", name_of(command));
  for (const Flag* flag : shown) text += " " + usage_of(*flag);
  text += fmt::format(" [FLAGS]{}{}\nIt {}.\n", help.operands.empty() ? "" : " ", help.operands,
                      help.summary);
  if (!shown.empty()) text += "\nRequired:\n";
  for (const Flag* flag : shown) text += described(*flag);
  if (!help.common.empty()) text += "\nOften used:\n";
  for (const Flag* flag : flags_named(help.common)) text += described(*shown.emplace_back(flag));
  text += "\nExamples:\n";
  for (const std::string_view example : split(help.examples, '\n'))
    text += fmt::format("  enginebench {}\n", example);
  if (!in_full)
    text += fmt::format("\nMore, which enginebench {} --helpfull describes:\n", name_of(command));
  return text + grouped_flags(only(command), shown, in_full);
}

}  // namespace

std::string_view summary_of(Command command) { return kHelp[static_cast<size_t>(command)].summary; }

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
  if (options.command_was_named) return command_help(options.command, options.help_in_full);
  return command_list() +
         (options.help_in_full ? grouped_flags(kAllCommands, {}, true) : std::string(kOverviewEnd));
}

}  // namespace enginebench::cli
