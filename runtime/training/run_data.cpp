// How a run loads its data, and what that settles about the model.
#include <fmt/ranges.h>

#include "runtime/training/hub/model_folder.h"
#include "runtime/training/imported/import_source.h"
#include "runtime/training/run.h"

namespace enginebench {
namespace {

bool sets_scaling(const RecipeOptions& options) {
  return !options.pixel_mean.empty() || !options.pixel_deviation.empty();
}

// What bytes become.
std::string describe_scaling(const Preprocessing& preprocessing) {
  std::vector<double> means;
  std::vector<double> deviations;
  for (const auto& [mean, deviation] : preprocessing.channel_scaling) {
    means.push_back(mean);
    deviations.push_back(deviation);
  }
  if (means.empty()) return preprocessing.centred_pixels == true ? "-1..1" : "0..1";
  return fmt::format("0..1, less a mean of {:g}, over a deviation of {:g}", fmt::join(means, ","),
                     fmt::join(deviations, ","));
}

// The end of a note, or nothing if the model sees all of each image.
std::string describe_crop(const Preprocessing& preprocessing, const Examples& examples) {
  const auto& resizing = preprocessing.resizing;
  if (examples.images() == nullptr || !resizing || resizing->keeps_whole_photo()) return "";
  if (resizing->crop_share == 1) return ". A photo's middle is cut out, in the shape of the input";
  return fmt::format(". A photo is cropped to the middle {:.3g}% of each side",
                     100 * resizing->crop_share);
}

bool are_their_numbers(const ClassNames& classes) {
  for (int64_t i = 0; i < std::ssize(classes.names); ++i) {
    if (classes.names[i] != std::to_string(classes.first + i)) return false;
  }
  return true;
}

// Such as "0 is bag, 1 is boot, 2 is coat, ...".
std::string describe_order(const ClassNames& classes) {
  constexpr int64_t kMostShown = 3;
  const int64_t count = std::ssize(classes.names);
  std::vector<std::string> pairs(std::min(count, kMostShown));
  for (int64_t i = 0; i < std::ssize(pairs); ++i)
    pairs[i] = fmt::format("{} is {}", classes.first + i, classes.names[i]);
  return fmt::format("{}{}", fmt::join(pairs, ", "), count > kMostShown ? ", ..." : "");
}

}  // namespace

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
          .arrays = data.arrays,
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
    throw bad_input("--augmentations=brightness,blur are for tubs; leave them out");
  if ((options_.recipe.random_crop == true || options_.recipe.mirror == true) && !holds_photos)
    throw bad_input(
        "--augmentations=crop,mirror are for folders of photos and TFRecords; leave them out");
  if (recipe.augmentations.distortions && !holds_photos)
    throw bad_input("--distortions are for folders of photos and TFRecords; use --nodistortions");
  if (images != nullptr) decoding_bytes_ = std::max(decoding_bytes_, images->working_bytes());
  if (recipe.preprocessing.centres_photos && !recipe.preprocessing.centred_pixels)
    recipe.preprocessing.centred_pixels = holds_photos;
}

// An ONNX file does not say how its photos are scaled, and a wrong guess shows only in bad answers.
void Run::tell_of_scaling(const Examples& examples) const {
  const auto& [model, recipe] = spec_;
  const Preprocessing& preprocessing = recipe.preprocessing;
  if (!examples.holds_bytes()) return;
  const std::string scaling = "bytes become " + describe_scaling(preprocessing);
  const std::string crop = describe_crop(preprocessing, examples);
  const bool has_channels = model.input_shape().size() == 3;
  if (preprocessing.scaling_is_known == false) {
    return note_(fmt::format(
        "warning: {} was trained on floats whose scaling is unknown, and {}, which may not suit "
        "it; give floats like those{}{}",
        model.name, scaling,
        has_channels
            ? ", or say with --pixel_mean and --pixel_std how they were made from values of 0..1"
            : "",
        crop));
  }
  if (!model.is_imported) return;
  if (sets_scaling(options_.recipe) || !has_channels) return note_(scaling + crop);
  const auto& source = model.import_source;
  const std::string origin = !source || source->scaling_origin.empty() ? "as the checkpoint says"
                             : source->guesses_preprocessing && preprocessing.takes_tubs
                                 ? "as in a Donkey Car"
                                 : source->scaling_origin;
  note_(fmt::format("{}, {}; --pixel_mean and --pixel_std change that{}", scaling, origin, crop));
}

void Run::record_scaling(const Examples& trained_on) {
  Preprocessing& preprocessing = spec_.recipe.preprocessing;
  const bool is_zoo_pilot = preprocessing.takes_tubs && !spec_.model.is_imported;
  if (resumed_ || preprocessing.table || spec_.model.takes_integers(0) || is_zoo_pilot) return;
  preprocessing.scaling_is_known = trained_on.holds_bytes() || sets_scaling(options_.recipe);
}

// Names meet numbers by their order alone, and a wrong match shows only in a bad score.
void Run::tell_of_class_order(const Examples& examples) const {
  const auto& [model, recipe] = spec_;
  const ClassNames classes{report_->class_names, recipe.classes.first};
  if (are_their_numbers(classes) || recipe.preprocessing.table || model.takes_tokens()) return;
  const ImageSet* images = examples.images();
  if (recipe.classes.names.empty()) {
    note_(
        fmt::format("the classes of {} have numbers and no names, so the folders take those in "
                    "alphabetical order: {}",
                    model.name, describe_order(classes)));
  } else if (recipe.classifies() && (images == nullptr || !images->list().arrays.empty())) {
    note_(fmt::format(
        "the labels are numbers, so they are taken for the classes of {} in its own order: {}",
        model.name, describe_order(classes)));
  }
}

Examples Run::load_examples(const DataOptions& data, Wanted wanted, Mode mode) {
  report_ = std::make_shared<DataReport>();
  if (mode == Mode::predict) report_->name_every_skipped_record();
  Examples examples = enginebench::load_examples(request_for(data), wanted, mode != Mode::predict);
  const bool labels_have_names = std::ranges::any_of(
      data.arrays, [](const auto& part) { return !part.second.class_names.empty(); });
  if (mode == Mode::evaluate && !labels_have_names) tell_of_class_order(examples);
  fit_to(examples, data.table);
  tell_of_scaling(examples);
  if (mode == Mode::train) record_scaling(examples);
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
  record_scaling(data.train);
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
