#include "tools/cli/train_printer.h"

#include "core/names.h"
#include "runtime/data/constant_loss.h"
#include "runtime/data/label_survey.h"
#include "runtime/files/atomic_file.h"
#include "runtime/host/resources.h"
#include "runtime/host/stop_signal.h"
#include "runtime/training/pilot_export.h"
#include "tools/cli/data_summary.h"
#include "tools/cli/result_document.h"
#include "tools/cli/run_summary.h"
#include "tools/report/training.h"

namespace enginebench::cli {
namespace {

std::string list_of(const Augmentations& augmentations, bool of_photos) {
  std::vector<std::string_view> names;
  if (of_photos && augmentations.crop) names.emplace_back("crop");
  if (of_photos && augmentations.mirror) names.emplace_back("mirror");
  if (augmentations.distortions) names.emplace_back("distortions");
  if (augmentations.brightness) names.emplace_back("brightness");
  if (augmentations.blur) names.emplace_back("blur");
  return names.empty() ? "none" : join(names);
}

// As the loss sees those of the first output. Unset unless they are numbers far from a scale of 1.
std::optional<Scaling> unusual_spread(const Recipe& recipe, const Examples& examples) {
  if (recipe.objectives[0].loss.kind != op::LossKind::squared_error) return std::nullopt;
  const auto heads = examples.labels<float>(0, examples.count());
  RunningSpread spread;
  for (const float label : heads[0]) spread.add(label);
  return is_far_from_unit_scale(spread.result()) ? std::optional(spread.result()) : std::nullopt;
}

}  // namespace

TrainPrinter::TrainPrinter(const Options& options, const Run& run, const TrainingData& data,
                           Console& console)
    : options_(options.run),
      pilot_file_(options.pilot_file),
      run_(run),
      data_(data),
      console_(console) {
  const auto& save = options_.checkpoint.save;
  if (run.spec().recipe.preprocessing.takes_tubs && save && !is_stream(*save))
    loss_plot_ = std::filesystem::path(*save).replace_extension(".loss.svg");
  if (data.validation.count() > 0)
    constant_loss_ = enginebench::constant_loss(DataSpec::of(run.spec()), data);
}

void TrainPrinter::started() {
  catch_stop_signals();
  const Session& session = run_.session();
  if (pilot_file_) pilot_as_tflite(session);  // which throws now, and not after the training
  const Recipe& recipe = session.recipe();
  const TrainingProgress& progress = run_.progress();
  const int replicas = session.replicas().size();
  console_.field("Model", run_.spec().model.name);
  show_data(run_.report(), console_);
  if (const auto& table = recipe.preprocessing.table) {
    console_.field("Columns", list_of_columns(*table));
    console_.field("Target", table->target +
                                 (recipe.classes.names.empty() ? ", as a number" : ", as a class"));
  }
  console_.field("Examples",
                 fmt::format("{} for training, {} for validation{}", data_.train.count(),
                             data_.validation.count(),
                             data_.validation_part == Subset::test ? " (the test part)" : ""));
  if (const ImageSet* images = data_.train.images())
    console_.field("Augmented", list_of(recipe.augmentations, images->holds_photos()) +
                                    "; --augmentations changes that");
  show_loss(run_, options_, "Loss", console_);
  console_.field("Batch size", std::to_string(session.global_batch()));
  if (replicas > 1)
    console_.field("Replicas",
                   fmt::format("{} with {} examples each, {}", replicas, session.batch(),
                               enginebench::name_of(options_.replicas.update)));
  console_.field(
      "Optimizer",
      fmt::format("{}, learning rate {:g}{}", enginebench::name_of(recipe.optimizer.kind),
                  recipe.learning_rate.first_rate(session.global_batch()),
                  recipe.learning_rate.is_constant() ? "" : " on a schedule"));
  show_device(run_.device(), options_, replicas > 1, console_);
  const std::vector<Variable>& variables = run_.spec().model.graph.variables();
  if (const auto frozen = std::ranges::count_if(variables, &Variable::is_frozen); frozen > 0)
    console_.field("Frozen", fmt::format("{} of {} tensors", frozen, variables.size()));
  if (!options_.checkpoint.save)
    console_.note(
        "warning: nothing will be saved; to keep the weights of a run, give it "
        "--save=FILE.safetensors");
  steps_before_ = session.steps_trained();
  if (steps_before_ > 0) {
    console_.field("Resumed", fmt::format("after {} epochs and {} examples", progress.epochs_done,
                                          progress.epoch.examples_done));
  }
}

void TrainPrinter::progressed(int64_t epochs_done, int64_t examples_done) {
  console_.progress(
      (static_cast<double>(epochs_done) +
       static_cast<double>(examples_done) / static_cast<double>(data_.train.count())) /
      static_cast<double>(run_.spec().recipe.stopping.epochs));
}

void TrainPrinter::draw_losses() const {
  if (!loss_plot_ || console_.is_mute()) return;
  write_file(*loss_plot_, report::loss_picture(run_.spec().model.name,
                                               history_json(run_.progress()), constant_loss_));
}

void TrainPrinter::epoch_done(const EpochResult& result) {
  draw_losses();
  std::string scores = fmt::format("loss {:.4f}", result.loss);
  if (const auto& validation = result.validation) {
    last_score_ = validation;
    scores += fmt::format("  val_loss {:.4f}", validation->loss);
    if (constant_loss_ && run_.spec().recipe.preprocessing.takes_tubs)
      scores += fmt::format(" (constant {:.4f})", *constant_loss_);
    if (validation->accuracy) scores += fmt::format("  val_accuracy {:.4f}", *validation->accuracy);
  }
  const double tokens = tokens_in_an_example(run_.spec());
  const int64_t epochs = run_.spec().recipe.stopping.epochs;
  console_.line("Epoch {:>{}}/{}  {}  {:.2f} s  {:.0f} {}/sec  {:.0f}% waiting for data",
                result.number, std::to_string(epochs).size(), epochs, scores, result.seconds,
                std::max(tokens, 1.0) * static_cast<double>(result.examples) / result.seconds,
                tokens > 0                               ? "tokens"
                : run_.spec().recipe.preprocessing.table ? "rows"
                : run_.spec().model.is_imported          ? "examples"
                                                         : "images",
                100 * result.seconds_waited / result.seconds);
}

void TrainPrinter::ending(double seconds, int64_t peak_memory) {
  const TrainingProgress& progress = run_.progress();
  const Stopping& stopping = run_.spec().recipe.stopping;
  if (progress.has_stalled(stopping)) {
    console_.line("Stopped early, after {} epochs without a gain; --patience=0 goes on",
                  progress.epochs_without_gain);
  }
  console_.line("{} {} steps in {:.1f} s, with a peak of {}",
                stop_requested() ? "Stopped after" : "Trained",
                run_.session().steps_trained() - steps_before_, seconds, format_bytes(peak_memory));
  const bool has_best = !progress.best_weights.empty();
  if (options_.checkpoint.save) {
    const std::string weights = progress.best_epoch > 0
                                    ? fmt::format("of epoch {}", progress.best_epoch)
                                    : "that it started from, which no epoch has beaten";
    const std::string saved = fmt::format(
        "Saved {}{}{}", options_.checkpoint.save->string(),
        has_best
            ? fmt::format(", with the weights {} (val_loss {:.4f})", weights, progress.best_loss)
            : "",
        !stop_requested() ? ""
        : pilot_file_ ? fmt::format("; --save={} --resume goes on from here", pilot_file_->string())
                      : "; --resume goes on from here");
    console_.line("{}", saved);
    if (stop_requested() == ExitCode::output_closed) console_.note(saved);
  }
  if (loss_plot_ && !progress.history.empty()) {
    draw_losses();
    console_.line("Drew the losses in {}", loss_plot_->string());
  }
  warn_of_guessing();
}

void TrainPrinter::warn_of_guessing() {
  // The best of many epochs beats a constant by about this much through luck alone.
  constexpr double kLuck = 0.02;
  const TrainingProgress& progress = run_.progress();
  const bool has_best = !progress.best_weights.empty();
  if (!constant_loss_ || (!has_best && !last_score_)) return;
  const double loss = has_best ? progress.best_loss : last_score_.value().loss;
  if (loss < (1 - kLuck) * *constant_loss_) return;
  if (run_.spec().recipe.preprocessing.takes_tubs) {
    return console_.note(fmt::format(
        "warning: this model is no better than always predicting the mean (val_loss {:.4f} against "
        "{:.4f}), so the car would steer the same way whatever it sees; {}",
        loss, *constant_loss_,
        *constant_loss_ < 1e-9
            ? "the labels never change, so check that the controller was recorded"
            : fmt::format(
                  "train for longer with --resume{}, or record more laps and delete the bad ones",
                  stop_requested() ? ""
                  : progress.has_stalled(run_.spec().recipe.stopping)
                      ? " --patience=0"
                      : " and a higher MAX_EPOCHS or --epochs")));
  }
  // A classifier that is too sure of itself has a high loss, and may still be mostly right.
  if (last_score_ && last_score_->accuracy &&
      *last_score_->accuracy > lucky_accuracy(DataSpec::of(run_.spec()), data_.validation))
    return;
  std::string scale;
  if (const auto spread = unusual_spread(run_.spec().recipe, data_.train))
    scale = describe_labels(*spread) + ", so scale them to about 1, or else ";
  console_.note(
      fmt::format("warning: this model is no better than guessing (val_loss {:.4f}, and {:.4f} for "
                  "a constant answer); {}check the labels, train for longer{}",
                  loss, *constant_loss_, scale,
                  run_.spec().recipe.preprocessing.table || run_.spec().recipe.fine_tunes ||
                          run_.spec().model.is_imported
                      ? ", or add data"
                      : ", or start from pretrained weights with --model=FOLDER"));
}

}  // namespace enginebench::cli
