#include "tests/fuzz/parsers.h"
#include "tests/support/program.h"
#include "tools/cli/arguments.h"
#include "tools/cli/sweep_plan.h"
#include "tools/doctor/facts_json.h"
#include "tools/doctor/tables.h"
#include "tools/report/report.h"
#include "tools/results/published.h"
#include "tools/results/rerun.h"
#include "tools/results/sweep.h"

namespace enginebench::test {
namespace {

const Words& sweep_arguments() {
  static const Words words{"sweep",           "--model=boston_mlp",
                           "--device=cpu",    "--batch_size=1,2",
                           "--num_batches=2", "--repeats=1"};
  return words;
}

void compare_with_itself(const Json& result) {
  RunGroups groups;
  add_runs(result, "it", groups);
  require_a_run(result, "it");
  reading("it", [&] { return flags_of_run(result); });
  const Comparisons comparisons = compare_groups(groups, groups, true, 0.05);
  as_text(comparison_table(comparisons.list));
  as_text(origin_table(comparisons.list));
  as_text(difference_table(comparisons.list));
  as_text(published_table(published_results(groups.list)));
}

void resume_sweep(const Json& result) {
  static const auto rows =
      cli::plan_sweep(cli::parse_arguments(std::vector<std::string_view>(sweep_arguments().begin(),
                                                                         sweep_arguments().end()))
                          .sweep);
  Sweep sweep(rows, 2);
  reading("it", [&] { sweep.adopt(result, "it"); });
  as_markdown(sweep_table(sweep.rows_json()));
  as_csv(sweep_table(sweep.rows_json(), true));
}

void contrast_with_fixture(const Json& result) {
  static const doctor::Facts here = doctor::facts_in(read_result(DOCTOR_RESULT), "fixture");
  const doctor::Contrast contrast = doctor::contrast(here, doctor::facts_in(result, "it"));
  as_text(doctor::contrast_table(doctor::contrast_json(contrast)["measurements"]));
}

// Each command may refuse what another takes.
void read_as_result(const std::string& input, const TemporaryFolder& folder) {
  const Json result = parse_result(input, "it");

  for (const auto use : {compare_with_itself, resume_sweep, contrast_with_fixture}) {
    try {
      use(result);
    } catch (const Error&) {
      continue;
    }
  }
  const std::string file = folder.write("result", input);
  report::report_page({file, file});
}

std::vector<std::string> result_examples() {
  const TemporaryFolder folder;
  const std::string sweep = folder.write("sweep", run_json(sweep_arguments()).dump());
  return {run_json({"--model=boston_mlp", "--device=cpu", "--num_batches=2", "--profile"}).dump(),
          read_file(sweep), run_json({"compare", sweep, sweep}).dump(),
          Json::parse(read_file(FIXTURES "/score_v1.json")).dump(),
          Json::parse(read_file(DOCTOR_RESULT)).dump()};
}

std::vector<std::string> log_examples() {
  const std::string log =
      "TensorFlow:  1.12\nModel:       resnet50\nDataset:     imagenet (synthetic)\nMode:        "
      "training\n"
      "Batch size:  128 global\n             64.0 per device\nDevices:     ['/gpu:0', '/gpu:1']\n"
      "Data format: NCHW\nOptimizer:   sgd\nVariables:   replicated\n"
      "1\timages/sec: 210.1 +/- 0.0 (jitter = 0.0)\t8.220\n"
      "10\timages/sec: 209.5 +/- 0.4 (jitter = 0.9)\t7.880\ntotal images/sec: 209.31\n";
  const std::string ranks =
      "[1,0]<stdout>:Mode:        BenchmarkMode.TRAIN\n"
      "[1,0]<stdout>:Devices:     ['/job:worker/replica:0/task:0/gpu:0']\n"
      "[1,0]<stdout>:1\timages/sec: 50.0 +/- 0.0 (jitter = 0.0)\t8.220\n"
      "[1,1]<stdout>:1\timages/sec: 50.1 +/- 0.0 (jitter = 0.0)\tnan\n"
      "[1,1]<stdout>:total images/sec: 100.02\n[1,0]<stdout>:total images/sec: 100.01\n";
  return {log, log + log, ranks,
          run({"--model=boston_mlp", "--device=cpu", "--num_batches=2"}).out};
}

}  // namespace

std::vector<Parser> result_parsers() {
  return {{"result", read_as_result, result_examples}, {"log", read_as_result, log_examples}};
}

}  // namespace enginebench::test
