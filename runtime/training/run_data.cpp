// How a run loads its data, and what that settles about the model.
#include <fmt/format.h>

#include "runtime/training/hub/model_folder.h"
#include "runtime/training/imported/import_source.h"
#include "runtime/training/run.h"

namespace enginebench {

DataRequest Run::request_for(const DataOptions& data) {
  const auto fit = [this](const DataOutline& outline) -> const ModelSpec& {
    fit_model(outline);
    return spec_;
  };
  const bool may_change =
      purpose_ != Purpose::inference || spec_.model.takes_tokens() || spec_.model.is_imported;
  // A number of classes says whether a table's target is one.
  TableOptions table = data.table;
  if (const auto classes = options_.model.options.classes) table.classifies = classes > 1;
  if (options_.model.classes_from_data) table.classifies = true;
  if (const auto loss = options_.model.loss) table.classifies = loss != op::LossKind::squared_error;
  return {.paths = data.paths,
          .model = DataSpec::of(spec_),
          .budget = rank_.budget,
          .fit_model = may_change ? fit : decltype(DataRequest::fit_model)(),
          .takes_any_kind = awaits_model_,
          .table = table,
          .threads = rank_.device.cpu_threads(),
          .augmentations = spec_.recipe.augmentations,
          .checks_photos = data.checks_photos,
          .may_rename_classes = weights_ && purpose_ != Purpose::inference,
          .needs_every_class = purpose_ == Purpose::inference &&
                               (!spec_.model.hub_config.empty() || spec_.model.is_imported),
          .progress = data.progress,
          .report = report_};
}

void Run::fit_to(const Examples& examples, const TableOptions& table) {
  if ((table.target || table.decimal_mark || !table.ignored_columns.empty()) &&
      !spec_.recipe.preprocessing.table)
    throw bad_input(
        "--target, --ignore_columns and --decimal are for a table in a CSV file; leave them out");
  tell_of_data();
  Recipe& recipe = spec_.recipe;
  recipe.classes.names = report_->class_names;
  const ImageSet* images = examples.images();
  const bool holds_photos = images != nullptr && images->holds_photos();
  if ((recipe.augmentations.brightness || recipe.augmentations.blur) &&
      (images == nullptr || holds_photos))
    throw bad_input("--augmentations are for tubs; leave them out");
  if (recipe.augmentations.distortions && !holds_photos)
    throw bad_input("--distortions are for folders of photos and TFRecords; use --nodistortions");
  if (images != nullptr) decoding_bytes_ = std::max(decoding_bytes_, images->working_bytes());
  if (recipe.preprocessing.centres_photos && !recipe.preprocessing.centred_pixels)
    recipe.preprocessing.centred_pixels = holds_photos;
}

// An ONNX file does not say how its photos are scaled, and a wrong guess shows only in bad answers.
void Run::tell_of_scaling(const Examples& examples) const {
  const auto& [model, recipe] = spec_;
  if (!model.is_imported || !examples.holds_bytes()) return;
  std::vector<double> means;
  std::vector<double> deviations;
  for (const auto& [mean, deviation] : recipe.preprocessing.channel_scaling) {
    means.push_back(mean);
    deviations.push_back(deviation);
  }
  const std::string scaling =
      !means.empty() ? fmt::format("0..1, less a mean of {:g}, over a deviation of {:g}",
                                   fmt::join(means, ","), fmt::join(deviations, ","))
      : recipe.preprocessing.centred_pixels == true ? "-1..1"
                                                    : "0..1";
  const bool is_asked =
      !options_.recipe.pixel_mean.empty() || !options_.recipe.pixel_deviation.empty();
  const std::string origin = model.import_source ? model.import_source->scaling_origin : "";
  note_(is_asked || model.input_shape().size() != 3
            ? "bytes become " + scaling
            : fmt::format("bytes become {}, {}; --pixel_mean and --pixel_std change that", scaling,
                          origin.empty() ? "as the checkpoint says" : origin));
}

Examples Run::load_examples(const DataOptions& data, Wanted wanted, Mode mode) {
  if (mode == Mode::predict) report_->name_every_skipped_record();
  Examples examples = enginebench::load_examples(request_for(data), wanted, mode != Mode::predict);
  fit_to(examples, data.table);
  tell_of_scaling(examples);
  spec_.recipe.dataset_size = examples.count();
  std::vector<std::string>& names = spec_.recipe.classes.names;
  if (mode == Mode::predict && names.empty() && weights_ && !weights_->metadata("graph")) {
    names = presumed_class_names(spec_.model);
    if (!names.empty()) note_("the folder names no classes, so these are taken to be ImageNet's");
  }
  return examples;
}

TrainingData Run::load_training_data(const DataOptions& options) {
  Recipe& recipe = spec_.recipe;
  const bool shuffles = recipe.shuffle && recipe.shuffles_before_split;
  TrainingData data =
      enginebench::load_training_data(request_for(options), recipe.validation_split,
                                      shuffles ? std::optional(recipe.seed) : std::nullopt);
  fit_to(data.train, options.table);
  tell_of_scaling(data.train);
  if (data.validation.count() > 0) fit_to(data.validation, options.table);
  if (data.validation_part && options_.recipe.validation_split)
    note_(fmt::format(
        "--validation_split has no effect: the data's own {} part is the validation set",
        title_of(*data.validation_part)));
  // A short batch is a step too.
  recipe.dataset_size = round_up(data.train.count(), recipe.batch_size * rank_.replication.size);
  return data;
}

void Run::tell_of_data() const {
  for (const std::string& news : report_->take_news()) note_(news);
}

// Decoded images get the memory that the session leaves.
void Run::cache(const TrainingData& data, Session& session) const {
  session.expect_more_memory(
      cache_images(data, rank_.budget.spare_beside(session.memory().host_peak)));
}

}  // namespace enginebench
