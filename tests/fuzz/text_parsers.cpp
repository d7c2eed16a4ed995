#include "models/step_graph.h"
#include "runtime/training/hub/model_folder.h"
#include "runtime/training/run.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/hub.h"

namespace enginebench::test {
namespace {

void read_as_table(const std::string& input, const TemporaryFolder& folder) {
  Run run({.device = {.kind = DeviceKind::reference}}, Run::Purpose::training,
          [](const std::string&) {});
  run.load_training_data({.paths = {folder.write("table.csv", input)}, .table = {.target = "y"}});
}

std::vector<std::string> table_examples() {
  return {
      "a,b,y\n1.5,red,2\n-2e3,\"red\",3.5\n,blue,\"$1,000.50\"\n4%,blue,(7)\n",
      "\xEF\xBB\xBFTitle;;\r\n\r\na;Y;b\r\n1.000,5;yes;NA\r\n2,25;no;3\r\n3;Yes;4\r\nTotal;;7\r\n"};
}

// A form feed parts config.json from preprocessor_config.json.
void read_as_config(const std::string& input, const TemporaryFolder& folder) {
  const size_t cut = std::min(input.find('\f'), input.size());
  folder.write("model/config.json", input.substr(0, cut));
  folder.write("model/preprocessor_config.json", cut < input.size() ? input.substr(cut + 1) : "{}");
  const ModelSpec spec = read_model_folder(folder.path("model"));
  check_spec(spec);
  build_step(spec, {Mode::train, 2});
}

std::vector<std::string> config_examples() {
  return {
      kTinyBert, kTinyGpt2,
      std::string(kTinyVit) + "\f" +
          R"({"size":{"height":8,"width":8},"resample":3,"image_mean":[0.1,0.2,0.3],"image_std":0.5})",
      R"({"architecture":"resnet18","num_classes":2,"label_names":["a","b"],"model_args":{"in_chans":1},)"
      R"("pretrained_cfg":{"input_size":[1,32,32],"crop_pct":0.9,"mean":[0.5],"std":[0.25]}})"};
}

}  // namespace

Parser csv_parser() { return {"csv", read_as_table, table_examples}; }
Parser config_parser() { return {"config", read_as_config, config_examples}; }

}  // namespace enginebench::test
