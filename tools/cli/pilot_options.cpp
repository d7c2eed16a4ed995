#include "tools/cli/pilot_options.h"

#include <fmt/ranges.h>

#include "runtime/data/tubs.h"
#include "runtime/formats/tflite.h"
#include "runtime/training/pilot_import.h"
#include "tools/cli/arguments.h"
#include "tools/cli/car_config.h"
#include "tools/cli/output_paths.h"
#include "tools/cli/result_document.h"

namespace enginebench::cli {
namespace {

namespace fs = std::filesystem;

// Release 0.1.0 saved a checkpoint under such a name, and that one stays a checkpoint.
void save_checkpoint_beside_pilot(Options& options) {
  std::optional<fs::path>& save = options.run.checkpoint.save;
  if (!save || save->extension() != ".tflite" ||
      (options.run.checkpoint.resume && is_safetensors(*save)))
    return;
  options.pilot_file = *save;
  save->replace_extension(".safetensors");
  std::error_code absent;
  if (options.run.checkpoint.resume && !options.run.checkpoint.weights &&
      is_tflite(*options.pilot_file) && !fs::exists(*save, absent))
    throw bad_input(
        "{0} has no checkpoint beside it to resume; go on from its weights with --init_from={0}",
        options.pilot_file->string());
}

// As Donkey names its own, without an ending.
std::string new_pilot_in(const fs::path& car) {
  const fs::path folder = car / "models";
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw bad_input("cannot make the folder {}: {}; give --save=FILE.tflite", folder.string(),
                    error.message());
  for (int number = 0;; ++number) {
    std::string stem =
        (folder / fmt::format("pilot_{}_{}", date_and_time().substr(2, 8), number)).string();
    if (!fs::exists(stem + ".tflite", error) && !fs::exists(stem + ".safetensors", error))
      return stem;
  }
}

Options with_car_settings(const Options& options, const std::vector<fs::path>& files,
                          Console& console) {
  PythonSettings settings;
  std::vector<std::string> names;
  for (const fs::path& file : files) {
    PythonSettings later = read_python_settings(file);
    later.merge(settings);
    settings = std::move(later);
    names.push_back(file.string());
  }
  CarFlags car = flags_of_car(settings, options);
  const bool trains = options.command == Command::train;
  if (trains && !options.run.checkpoint.save && !options.run.device.only_plans) {
    // A .tflite file cannot hold every network.
    car.flags.push_back("--save=" + new_pilot_in(files.back().parent_path()) +
                        (runs_imported_model(options) ? ".safetensors" : ".tflite"));
  }

  // The stdout of predict is for its rows.
  const std::string from = fmt::format("{}", fmt::join(names, " and "));
  if (trains) {
    console.field("Config", from);
    for (const std::string& setting : car.taken) console.line("{:13}{}", "", setting);
  } else {
    console.note(fmt::format("from {}: {}{}", from, fmt::join(car.taken, ", "),
                             car.taken.empty() ? "nothing to add" : ""));
  }
  for (const std::string& warning : car.warnings) console.note("warning: " + warning);
  Options configured = with_flags(options, car.flags);
  configured.flag_files.insert(configured.flag_files.end(), files.begin(), files.end());
  return configured;
}

}  // namespace

Options with_pilot_options(Options options, Console& console) {
  const bool trains = options.command == Command::train;
  const auto& weights = options.run.checkpoint.weights;
  // A checkpoint holds all that the car's files could say of it, and Donkey's .tflite file does
  // not.
  const bool lacks_masks =
      weights && is_tflite(*weights) && !TflitePilot(*weights).holds_its_masks();
  const auto warn_of_masks = [&](std::string_view remedy) {
    if (lacks_masks && !options.run.recipe.crop && !options.run.recipe.trapeze)
      console.note(
          fmt::format("warning: {} does not say what crop, trapeze or throttle range it was "
                      "trained with; if the car has any, give {}",
                      weights->string(), remedy));
  };
  if (options.command == Command::export_model)
    warn_of_masks("--crop, --trapeze or --throttle_range");
  const bool scores = options.command == Command::eval || options.command == Command::predict;
  if (!trains && !(scores && (lacks_masks || options.car_config))) return options;
  if (options.data.empty()) return options;
  const std::vector<fs::path> files = car_config_files(options);
  const bool saves_tflite = options.run.checkpoint.save.value_or("").extension() == ".tflite";
  // Listing a large folder of photos takes long, so it is not done here without a reason.
  if (files.empty() && !saves_tflite && !lacks_masks) return options;
  if (!holds_tubs(options.data.front())) {
    if (options.car_config && !files.empty())
      throw bad_input("--config is for a Donkey Car's tubs; check --tub, or leave it out");
    return options;
  }

  if (trains) save_checkpoint_beside_pilot(options);
  if (files.empty()) {
    warn_of_masks("its --config");
    return options;
  }
  options = with_car_settings(options, files, console);
  if (trains) save_checkpoint_beside_pilot(options);
  return options;
}

}  // namespace enginebench::cli
