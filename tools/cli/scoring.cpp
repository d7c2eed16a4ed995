#include "tools/cli/scoring.h"

#include "tools/cli/data_summary.h"
#include "tools/cli/run_summary.h"

namespace enginebench::cli {

Scoring::Scoring(const Options& options, Console& console, Mode mode)
    : run(with_checkpoint(options), Run::Purpose::inference, console.notifier()),
      progress([&console, this](int64_t done) {
        console.progress(static_cast<double>(done) / static_cast<double>(examples.count()));
      }),
      document(options) {
  warn_of_host(run, false, console);
  examples = run.load_examples(data_options(options, console), options.subset, mode);
  console.end_progress();
  run.prepare_inference(mode, examples.size());
}

void Scoring::finish(const Options& options, Console& console) {
  document.add_data(run.report());
  document["subset"] =
      part_name(std::ranges::max(run.report().parts, {}, &DataReport::PartRead::subset));
  document.add_run(run.device(), run.session(), finish_measuring(run, options, console));
  document["examples"] = examples.count();
  document.write(console);
}

}  // namespace enginebench::cli
