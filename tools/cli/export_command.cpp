#include <fstream>

#include "runtime/files/atomic_file.h"
#include "runtime/files/backup.h"
#include "runtime/training/pilot_export.h"
#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"

namespace enginebench::cli {
namespace {

std::string for_a_shell(const std::string& word) {
  if (word.find_first_of(" \t\n'\"\\$`!&|;<>()*?[]{}#") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

bool holds_exactly(const std::filesystem::path& path, const std::string& bytes) {
  std::ifstream file(path, std::ios::binary);
  return std::equal(bytes.begin(), bytes.end(), std::istreambuf_iterator<char>(file), {});
}

// What the file cannot tell the car.
std::vector<std::string> car_settings(const Model& model) {
  std::vector<std::string> lines{fmt::format("IMAGE_H = {}", model.input_shape[0]),
                                 fmt::format("IMAGE_W = {}", model.input_shape[1]),
                                 "IMAGE_DEPTH = 3"};
  if (const auto& range = model.options.throttle_range)
    lines.push_back(fmt::format("MODEL_CATEGORICAL_MAX_THROTTLE_RANGE = {}", *range));
  if (const auto& crop = model.options.crop) {
    lines.insert(lines.end(),
                 {"TRANSFORMATIONS = ['CROP']", fmt::format("ROI_CROP_TOP = {}", crop->top),
                  fmt::format("ROI_CROP_BOTTOM = {}", crop->bottom),
                  fmt::format("ROI_CROP_LEFT = {}", crop->left),
                  fmt::format("ROI_CROP_RIGHT = {}", crop->right)});
  }
  return lines;
}

}  // namespace

ExitCode export_command(const Options& options, Console& console) {
  if (!options.output || options.output->extension() != ".tflite") {
    throw bad_input("export needs --output=FILE.tflite, as the car refuses any other ending");
  }
  // The weights are only passed on.
  Options plain = options;
  plain.device = {.kind = DeviceKind::reference};
  const Invocation run(plain, console);
  const Model& model = run.model();
  if (!model.drives) {
    throw bad_input(
        "{} is a checkpoint of {}, and only donkey_linear and donkey_categorical can be exported; "
        "PyTorch reads it as it is",
        options.weights->string(), model.name);
  }
  const std::string bytes = pilot_as_tflite(run.open_session(run.plan([](int64_t /*batch*/) {
    return std::vector{StepKind{Mode::predict, 1}};
  })));
  AtomicFile file(*options.output);
  file.write(bytes);
  if (const auto backup = next_backup_of(*options.output);
      backup && !holds_exactly(*options.output, bytes)) {
    make_backup(*options.output, *backup);
    console.note(
        fmt::format("the earlier {} is kept as {}", options.output->string(), backup->string()));
  }
  file.commit();

  const std::string type = model.classifies() ? "tflite_categorical" : "tflite_linear";
  console.line("Wrote {} ({} bytes). Copy it to the car's models folder, and drive with:\n",
               options.output->string(), with_commas(std::ssize(bytes)));
  console.line("    python manage.py drive --model {} --type {}\n",
               for_a_shell("models/" + options.output->filename().string()), type);
  console.line("The car's myconfig.py has to agree with:\n");
  for (const std::string& setting : car_settings(model)) console.line("    {}", setting);

  ResultDocument document(options);
  document["model"] = model.name;
  document["bytes"] = bytes.size();
  document["donkey_type"] = type;
  document["car_settings"] = car_settings(model);
  document.write(console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
