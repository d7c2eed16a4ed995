#include <cmath>

#include "runtime/data/constant_loss.h"
#include "tools/cli/class_scores.h"
#include "tools/cli/commands.h"
#include "tools/cli/data_summary.h"
#include "tools/cli/run_summary.h"
#include "tools/cli/scoring.h"

namespace enginebench::cli {

void show_score(const Run& run, const RunOptions& options, const Score& score, Console& console,
                ResultDocument& document) {
  const Recipe& recipe = run.spec().recipe;
  const auto show = [&](std::string_view title, const char* key, double value,
                        const std::string& unit = "") {
    console.field(title, fmt::format("{:.4f}{}", value, unit));
    document[key] = value;
  };
  show_loss(run, options, "Scored by", console);
  show("Loss", "loss", score.loss);
  if (score.accuracy) {
    const std::string_view thing = labelled_thing(DataSpec::of(run.spec()));
    show("Accuracy", "accuracy", *score.accuracy,
         thing == "example" || thing == "token" ? "" : fmt::format(" of the {}s", thing));
  }
  const Objective& objective = recipe.objectives.front();
  if (objective.predicts_next) show("Perplexity", "perplexity", std::exp(score.loss));
  if (objective.scaling)
    show("RMS error", "rms_error", std::sqrt(score.loss) * objective.scaling->deviation);
  if (!score.confusion.empty()) {
    const bool of_masks = DataSpec::of(run.spec()).heads[0].is_mask();
    if (objective.is_binary()) {
      show("IoU", "iou", iou_of_class(score.confusion, 1), ", of the pixels above one half");
    } else if (of_masks) {
      show("IoU", "iou", mean_iou(score.confusion), ", as the mean over the classes");
    }
    show_class_scores(score.confusion, objective.is_binary() ? ClassNames() : recipe.classes,
                      of_masks, console, document);
  }
}

ExitCode eval_command(const Options& options, Console& console) {
  Scoring scoring(options, console, Mode::evaluate);
  console.field("Model", scoring.run.spec().model.name);
  show_data(scoring.run.report(), console);
  const Score score = scoring.run.evaluate(scoring.examples, scoring.progress);
  console.field("Examples", std::to_string(scoring.examples.count()));
  show_score(scoring.run, options.run, score, console, scoring.document);
  if (scoring.run.spec().recipe.preprocessing.takes_tubs) {
    const double constant =
        constant_loss(DataSpec::of(scoring.run.spec()), {scoring.examples, scoring.examples});
    console.field("Constant",
                  fmt::format("{:.4f}, the loss of always giving the same answer", constant));
    scoring.document["constant_loss"] = constant;
  }
  scoring.finish(options, console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
