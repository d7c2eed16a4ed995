#include "tools/cli/pilot_file.h"

#include "runtime/training/pilot_export.h"

namespace enginebench::cli {
namespace {

std::string for_a_shell(const std::string& word) {
  if (word.find_first_of(" \t\n'\"\\$`!&|;<>()*?[]{}#") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

RunOptions for_export(RunOptions options) {
  options.device = {.kind = DeviceKind::reference};
  return options;
}

void write_pilot(Run& run, const std::filesystem::path& path, ResultDocument& document,
                 Console& console) {
  const auto& [model, recipe] = run.spec();
  if (!recipe.preprocessing.takes_tubs) {
    throw bad_input(
        "only donkey_linear and donkey_categorical, or an ONNX model that was trained on tubs, can "
        "be exported as .tflite, and this is {}; use "
        "--output=FILE.onnx{}",
        model.name, model.hub_config.empty() ? "" : " or --output=FOLDER");
  }
  run.prepare_inference(Mode::predict, {1});
  const int64_t bytes = export_pilot(run.session(), path, console.notifier());

  const std::string type = recipe.classifies() ? "tflite_categorical" : "tflite_linear";
  console.line("Wrote {} ({} bytes). Copy it to the car's models folder, and drive with:\n",
               path.string(), with_commas(bytes));
  console.line("    python manage.py drive --model {} --type {}\n",
               for_a_shell("models/" + path.filename().string()), type);
  console.line("The car's myconfig.py has to agree with:\n");
  for (const std::string& setting : car_settings(run.spec())) console.line("    {}", setting);

  document["bytes"] = bytes;
  document["donkey_type"] = type;
  for (const std::string& setting : car_settings(run.spec()))
    document[setting.ends_with("[]") ? "empty_car_settings" : "car_settings"].push_back(setting);
}

}  // namespace enginebench::cli
