#include "runtime/training/pilot_export.h"
#include "runtime/training/run.h"
#include "tests/fuzz/parsers.h"
#include "tools/cli/car_config.h"

namespace enginebench::test {
namespace {

void read_as_car_config(const std::string& input, const TemporaryFolder& folder) {
  cli::Options options;
  options.command = cli::Command::train;
  cli::flags_of_car(read_python_settings(folder.write("myconfig.py", input)), options);
}

std::vector<std::string> car_config_examples() {
  return {
      "\"\"\"A car\"\"\"\nimport os\nW = 40\nIMAGE_W = int(W * 4) # wide\nIMAGE_DEPTH = 1\n"
      "TRANSFORMATIONS = ['CROP',\n  \"TRAPEZE\"]\nAUGMENTATIONS = ('BLUR',)\nAUGMENTATIONS += "
      "['X']\n"
      "if W: BATCH_SIZE = 8\nTRAIN_TEST_SPLIT = .9; MIN_DELTA = 1e-3\nDEFAULT_MODEL_TYPE = "
      "'categorical'\n"};
}

void read_as_pilot(const std::string& input, const TemporaryFolder& folder) {
  const Checkpoint pilot(folder.write("pilot.tflite", input));
  const std::optional<ModelSpec> spec = pilot.spec();
  if (!spec) return;
  for (const Variable& variable : spec->model.graph.variables())
    pilot.reader(spec->model.name)(variable);
}

std::vector<std::string> pilot_examples() {
  Run run({.model = {.name = "donkey_linear", .options = {.image_size = ImageSize{61, 61}}},
           .device = {.kind = DeviceKind::reference}},
          Run::Purpose::inference, [](const std::string&) {});
  run.prepare_inference(Mode::predict, {1});
  return {pilot_as_tflite(run.session())};
}

}  // namespace

Parser car_parser() { return {"car", read_as_car_config, car_config_examples}; }
Parser tflite_parser() { return {"tflite", read_as_pilot, pilot_examples}; }

}  // namespace enginebench::test
