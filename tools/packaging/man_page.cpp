#include <fmt/format.h>

#include "core/names.h"
#include "tools/cli/help.h"
#include "tools/packaging/manuals.h"

namespace enginebench::cli {
namespace {

constexpr std::string_view kPage = R"(.TH ENGINEBENCH 1 "" "enginebench {version}"
.nh
.ad l
.SH NAME
enginebench \- train neural networks on a CPU or GPU, and find out why a host is slow
.SH SYNOPSIS
.B enginebench
[\fICOMMAND\fR] [\fIFLAGS\fR]
.SH DESCRIPTION
enginebench trains the same networks on a CPU or on NVIDIA GPUs, and times them.
It takes the flags of tf_cnn_benchmarks; \fB\-\-help_tf_flags\fR lists them.
Write \fB\-\-flag=value\fR or \fB\-\-flag value\fR; \fB\-\-noflag\fR turns a switch off.
.SH COMMANDS
{commands}.SH FLAGS
{flags}.SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 1
It ran, and a check failed.
.TP
.B 2
Bad usage or input.
.TP
.B 3
The host lacks something, such as a GPU or memory.
.TP
.B 4
The loss stopped being finite.
.TP
.B 130, 143
Interrupted or terminated.
.SH EXAMPLES
.nf
enginebench score
enginebench doctor \-\-python=python3
enginebench \-\-model=resnet50 \-\-batch_size=32
enginebench sweep \-\-suite=cpu_vs_gpu
enginebench train \-\-model=resnet18.a1_in1k \-\-data_dir=photos \-\-save=mine.safetensors
enginebench predict \-\-checkpoint=mine.safetensors photo.jpg
enginebench train \-\-data_dir=houses.csv \-\-target=price \-\-save=houses.safetensors
enginebench train \-\-tub=data \-\-save=pilot.tflite
.fi
.SH SEE ALSO
The manual is in share/doc/enginebench, under the prefix that the program is installed in.
)";

std::string escaped(std::string_view text) {
  std::string result = "\\&";  // or a full stop at the start would be a request
  for (const char c : text) result += c == '-' ? "\\-" : c == '\\' ? "\\e" : std::string(1, c);
  return result;
}

std::string entry(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n.B {}\n{}\n", escaped(term), escaped(meaning));
}

}  // namespace

std::string man_page() {
  std::string commands;
  for (const Command command : commands_in(kAllCommands))
    commands += entry(name_of(command), summary_of(command));
  std::string flags;
  for (const Flag& flag : listed_flags(kAllCommands)) {
    flags += entry(usage_of(flag), flag.help);
    if (flag.commands != kAllCommands)
      flags += fmt::format(".br\nFor {}.\n", join(names_in(flag.commands)));
  }
  return fmt::format(kPage, fmt::arg("version", ENGINEBENCH_VERSION),
                     fmt::arg("commands", commands), fmt::arg("flags", flags));
}

}  // namespace enginebench::cli
