#include "tools/cli/invocation.h"

#include "models/zoo/catalog.h"
#include "runtime/host/cpu_identity.h"
#include "tools/cli/replica_setup.h"
#include "tools/cli/training_flags.h"
#include "tools/doctor/examination.h"

namespace enginebench::cli {
namespace {

bool needs_checkpoint(const Options& options) {
  return options.eval || (options.command != Command::bench && options.command != Command::train);
}

// A checkpoint says which model it is for, and how that sees its data, unless the flags do.
Model stored_model(const Options& options, const Checkpoint& checkpoint) {
  const auto& name = checkpoint.model_name();
  if (!name && !options.model) {
    throw bad_input("{} holds only weights; say with --model which model they are for",
                    checkpoint.path());
  }
  if (options.model && options.model != name)
    return make_model(*options.model, options.model_options);
  ModelOptions merged = options.model_options;
  const ModelOptions& stored = checkpoint.model_options();
  if (!merged.image_size) merged.image_size = stored.image_size;
  if (!merged.throttle_range) merged.throttle_range = stored.throttle_range;
  if (!merged.crop) merged.crop = stored.crop;
  if (!merged.dropout && options.resume) merged.dropout = stored.dropout;
  merged.centred_pixels = stored.centred_pixels;
  Model model = make_model(*name, merged);
  // Weights to start from may well be meant for other classes.
  if (options.resume || needs_checkpoint(options)) model.class_names = checkpoint.class_names();
  return model;
}

}  // namespace

Device open_noted_device(const Options& options, Console& console) {
  DeviceOptions wanted = options.device;
  wanted.gpu.warn = [&console](const std::string& warning) { console.note(warning); };
  Device device = open_device(wanted);
  for (const std::string& note : device.notes) console.note(note);
  return device;
}

void show_device(const Backend& backend, const Options& options, Console& console) {
  const DeviceInfo info = backend.describe();
  console.field("Device", fmt::format("{} ({})", info.device,
                                      info.gpu ? info.gpu->name : identify_cpu().name));
  if (info.gpu) {
    console.field("CUDA graph", options.device.gpu.cuda_graph && !options.profile ? "on" : "off");
  } else {
    console.field("ISA", info.isa);
    console.field("Threads", fmt::format("{}{}", info.threads,
                                         options.group != nullptr ? " for each replica" : ""));
  }
  console.field("Precision", enginebench::name_of(info.precision));
}

Invocation::Invocation(const Options& options, Console& console)
    : options_(options), console_(console) {
  if (needs_checkpoint(options) && !options.weights) {
    throw bad_input("{} needs --checkpoint=FILE, such as one from train --save=FILE",
                    name_of(options.command));
  }
  // Before the file is read, so that no other run changes it in between.
  if (options.save)
    writer_.emplace(*options.save, options.group != nullptr ? options.group->rank() : 0);
  if (writer_ && options.command == Command::bench && options.data.empty())
    writer_->refuse_to_replace_trained_weights();
  if (options.resume && std::filesystem::exists(*options.save)) {
    resumed_.emplace(*options.save);
  } else if (options.weights) {
    weights_.emplace(*options.weights);
  }
  if (options.resume && !resumed_ && !options.train_dir) {
    console.note(fmt::format("there is no {} to resume yet, so training starts at the beginning",
                             options.save->string()));
  }

  const std::string name = options.model.value_or("mnist_mlp");
  if (resumed_ || needs_checkpoint(options) || (weights_ && weights_->model_name() == name)) {
    model_ = stored_model(options, resumed_ ? *resumed_ : *weights_);
  } else {
    model_ = make_model(name, options.model_options);
  }
  if (resumed_) model_.batch_size = resumed_->batch_size().value_or(model_.batch_size);
  if (!needs_checkpoint(options))
    apply_training_flags(options.training, options.device.precision, model_, console);
  model_.replication = replication_of(options);
  Device device = open_noted_device(options, console);
  require_same_device(device, options);
  warnings_ = doctor::warnings_for_a_run(doctor::glance(device),
                                         device.backend->describe().gpu.has_value());
  // Replicas divide the cores on purpose, and keep them busy.
  std::erase_if(warnings_, [&](const doctor::Finding& warning) {
    return options.group != nullptr &&
           (warning.id == "cpu_quota" || warning.id == "cpu_contention");
  });
  for (const doctor::Finding& warning : warnings_)
    console.note(fmt::format("warning [{}]: {}; {}", warning.id, warning.evidence, warning.advice));
  backend_ = std::move(device.backend);
}

DataRequest Invocation::data_request() {
  if (options_.data.empty()) {
    throw bad_input(
        "{} needs --data_dir=PATH: a tub, a folder of images or of IDX files, or an NPZ file",
        name_of(options_.command));
  }
  if (options_.command == Command::predict) report_->name_every_skipped_record();
  return {.paths = options_.data,
          .model = model_,
          .budget = budget(),
          .threads = options_.device.cpu_threads(),
          .augmentations = options_.train.augmentations,
          .progress = [this](double share) { console_.progress(share); },
          .report = report_};
}

Examples Invocation::adopt(Examples examples) {
  console_.end_progress();
  tell_of_data();
  if (model_.class_names.empty()) model_.class_names = report_->class_names;
  const ImageSet* images = examples.images();
  const bool holds_photos = images != nullptr && images->holds_photos();
  const Augmentations& wanted = options_.train.augmentations;
  if ((wanted.brightness || wanted.blur) && (images == nullptr || holds_photos))
    throw bad_input("--augmentations are for tubs; leave them out");
  if (wanted.distortions && !holds_photos)
    throw bad_input("--distortions are for folders of photos and TFRecords; use --nodistortions");
  if (images != nullptr) decoding_bytes_ = std::max(decoding_bytes_, images->working_bytes());
  if (model_.heritage == Heritage::tf_cnn_benchmarks && !model_.options.centred_pixels)
    model_.options.centred_pixels = holds_photos;
  return examples;
}

void Invocation::tell_of_data() const {
  for (const std::string& news : report_->take_news()) console_.note(news);
}

void Invocation::cache(const TrainingData& data, Session& session) const {
  session.expect_more_memory(
      cache_images(data, budget().spare_beside(session.expected_peak_memory())));
}

SessionPlan Invocation::plan(std::function<std::vector<StepKind>(int64_t)> kinds) const {
  return {batch(),
          std::move(kinds),
          options_.seed,
          budget(),
          options_.save.has_value(),
          weights_ || resumed_,
          decoding_bytes_,
          options_.group};
}

Session Invocation::open_session(const SessionPlan& plan) const {
  Session session(*backend_, model_, plan);
  if (weights_) {
    const std::vector<std::string> unused = weights_->load_weights(session);
    if (!unused.empty()) {
      console_.note(fmt::format("{} has no use for {} of the tensors in {}, such as {}",
                                model_.name, unused.size(), options_.weights->string(),
                                unused.front()));
    }
  }
  if (options_.profile) session.main_step().executable->start_profiling();
  return session;
}

std::vector<OpTiming> Invocation::show_profile(const Session& session) const {
  if (!options_.profile) return {};
  std::vector<OpTiming> timings = session.main_step().executable->timings();
  console_.profile(timings);
  return timings;
}

}  // namespace enginebench::cli
