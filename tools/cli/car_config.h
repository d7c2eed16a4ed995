#pragma once

#include "runtime/formats/python_settings.h"
#include "tools/cli/options.h"

// A Donkey Car's config.py and myconfig.py, as flags.
namespace enginebench::cli {

// The files that --config names, or else those of the car that the working folder or the first tub
// is in. Later ones override earlier ones.
std::vector<std::filesystem::path> car_config_files(const Options& options);

struct CarFlags {
  std::vector<std::string> flags;
  std::vector<std::string> taken;     // such as "BATCH_SIZE = 64"
  std::vector<std::string> warnings;  // of settings that cannot be honoured
};

// It leaves out what the options' own flags, or the file that they start from, have settled.
CarFlags flags_of_car(const PythonSettings& settings, const Options& options);

}  // namespace enginebench::cli
