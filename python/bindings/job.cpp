#include "python/bindings/job.h"

#include "runtime/files/atomic_file.h"
#include "tools/cli/arguments.h"
#include "tools/cli/output_paths.h"
#include "tools/cli/prediction_file.h"
#include "tools/cli/run_summary.h"
#include "tools/cli/scoring.h"

namespace enginebench::python {
namespace {

cli::Options options_of(const std::vector<std::string>& arguments, const Notify& note) {
  cli::Options options =
      cli::parse_arguments(std::vector<std::string_view>(arguments.begin(), arguments.end()));
  options.run.model.awaits_data = true;
  options.run.device.pin_threads = PinThreads::off;  // the calling thread is Python's
  const bool has_replicas =
      options.run.replicas.count > 1 || options.run.replicas.update == VariableUpdate::horovod;
  if (has_replicas || options.run.device.only_plans || options.run.profile || options.trace ||
      options.json)
    throw bad_input(
        "--num_gpus, --dry_run, --profile, --trace and --json need a process of their own; use "
        "enginebench.bench or the command");
  if (options.car_config)
    throw bad_input("only the command reads a car's --config; give its settings as keywords");
  if (options.output)
    throw bad_input("predict returns its result and takes no --output; save that with NumPy");
  cli::make_train_dir(options);
  cli::check_output_paths(options, note);
  return options;
}

struct StopTraining {};

struct Observer final : TrainObserver {
  void started() override { on_start(); }
  void progressed(int64_t /*epochs_done*/, int64_t done) override { on_progress(done); }
  void validating() override { on_progress(INT64_MAX); }
  void epoch_done(const EpochResult& result) override { on_epoch(result); }

  std::function<void()> on_start;
  Progress on_progress;
  std::function<void(const EpochResult&)> on_epoch;
};

double share_of(int64_t done, const Examples& examples) {
  return std::min(static_cast<double>(done) / static_cast<double>(examples.count()), 1.0);
}

}  // namespace

Job::Job(const std::vector<std::string>& arguments, Listeners listeners)
    : options_(options_of(arguments, listeners.note)),
      listeners_(std::move(listeners)),
      run_(options_.run,
           options_.command == cli::Command::train ? Run::Purpose::training
                                                   : Run::Purpose::inference,
           listeners_.note) {}

// Taking the GIL can cost 5 ms while another thread has it.
void Job::tell_progress(double share) {
  if (since_progress_.seconds() < 0.2) return;
  listeners_.progress(share);
  since_progress_ = {};
}

DataOptions Job::data_options(const ArrayParts& arrays) {
  return {options_.data, [this](double share) { tell_progress(share); }, true, options_.table,
          arrays};
}

Examples Job::load_examples(const ArrayParts& arrays, Mode mode) {
  return run_.load_examples(data_options(arrays), options_.subset, mode);
}

void Job::train(const ArrayParts& arrays, const std::function<bool(const std::string&)>& on_epoch,
                const std::filesystem::path& later_file) {
  const TrainingData data = run_.load_training_data(data_options(arrays));
  Observer observer;
  observer.on_start = [&] {
    check_room(later_file, checkpoint_bytes(run_.session(), spec().recipe.stopping.keeps_best));
    has_begun_training_ = true;
  };
  observer.on_progress = [&](int64_t done) {
    is_within_epoch_ = true;
    tell_progress(share_of(done, data.train));
  };
  observer.on_epoch = [&](const EpochResult& epoch) {
    is_within_epoch_ = false;
    if (!on_epoch(cli::epoch_json(epoch, cli::tokens_in_an_example(spec())).dump()))
      throw StopTraining{};
  };
  try {
    run_.train(data, observer);
  } catch (const StopTraining&) {  // NOLINT(bugprone-empty-catch): the epoch is whole, and saved
  }
  run_.tell_of_data();
}

std::string Job::evaluate(const ArrayParts& arrays) {
  const Examples examples = load_examples(arrays, Mode::evaluate);
  const Score score =
      run_.evaluate(examples, [&](int64_t done) { tell_progress(share_of(done, examples)); });
  cli::Console unheard(false);
  unheard.mute();
  cli::ResultDocument document(options_);
  cli::show_score(run_, options_.run, score, unheard, document);
  document["examples"] = examples.count();
  document.add_data(run_.report());
  document.add_run(run_.device(), run_.session(), {});
  return document.text();
}

Job::Predictions Job::predict(const ArrayParts& arrays) {
  const Examples examples = load_examples(arrays, Mode::predict);
  const Model& model = spec().model;
  run_.require_room_for_predictions(examples);
  Predictions all;
  for (size_t i = 0; i < model.output_names.size(); ++i) {
    all.outputs.push_back({{}, cli::shape_of_output(model, i, examples.count())});
    all.outputs.back().first.reserve(examples.count() * model.output_width(i));
  }
  const auto take = [&](int64_t /*first*/, std::span<const float> rows) {
    cli::split_by_output(model, rows, [&](size_t output, std::span<const float> values) {
      std::ranges::copy(values, std::back_inserter(all.outputs[output].first));
    });
  };
  run_.predict(examples, take, [&](int64_t done) { tell_progress(share_of(done, examples)); });
  if (const ImageSet* images = examples.images(); images != nullptr && arrays.empty()) {
    for (const ImageList::Entry& entry : images->list().entries)
      all.files.push_back(images->list().name_of(entry));
  }
  return all;
}

void Job::save(const std::filesystem::path& path) {
  if (!has_begun_training_) run_.prepare_training({1});
  run_.save_as(path);
  if (is_within_epoch_) run_.save();
}

}  // namespace enginebench::python
