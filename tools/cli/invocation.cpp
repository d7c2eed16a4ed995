#include "tools/cli/invocation.h"

#include "models/catalog.h"
#include "runtime/host/host_facts.h"
#include "tools/cli/training_flags.h"

namespace enginebench::cli {
namespace {

bool scores(const Options& options) {
  return options.command == Command::eval || options.command == Command::predict;
}

// A checkpoint says which model it is for, unless the flags do.
Model stored_model(const Options& options, const Checkpoint& checkpoint) {
  const auto& name = checkpoint.model_name();
  if (!name && !options.model) {
    throw bad_input("{} holds only weights; say with --model which model they are for",
                    options.weights->string());
  }
  ModelOptions merged = options.model_options;
  if (!options.model || options.model == name) {
    const ModelOptions& stored = checkpoint.model_options();
    if (!merged.image_size) merged.image_size = stored.image_size;
    if (!merged.throttle_range) merged.throttle_range = stored.throttle_range;
  }
  return make_model(options.model ? *options.model : *name, merged);
}

Model model_to_train(const Options& options, Console& console) {
  Model model = make_model(options.model.value_or("mnist_mlp"), options.model_options);
  apply_training_flags(options.training, options.device.precision, model, console);
  return model;
}

}  // namespace

std::unique_ptr<Backend> open_backend(const Options& options, Console& console) {
  DeviceOptions wanted = options.device;
  wanted.gpu.warn = [&console](const std::string& warning) { console.note(warning); };
  Device device = open_device(wanted);
  for (const std::string& note : device.notes) console.note(note);
  return std::move(device.backend);
}

void show_device(const Backend& backend, const Options& options, Console& console) {
  const DeviceInfo info = backend.describe();
  console.field("Device",
                fmt::format("{} ({})", info.device, info.gpu ? info.gpu->name : cpu_name()));
  if (info.gpu) {
    console.field("CUDA graph", options.device.gpu.cuda_graph && !options.profile ? "on" : "off");
  } else {
    console.field("ISA", info.isa);
    console.field("Threads", std::to_string(info.threads));
  }
  console.field("Precision", enginebench::name_of(info.precision));
}

Invocation::Invocation(const Options& options, Console& console)
    : options_(options), console_(console) {
  if (scores(options) && !options.weights) {
    throw bad_input("{} needs --checkpoint=FILE, such as one from train --save=FILE",
                    name_of(options.command));
  }
  if (options.weights) weights_.emplace(*options.weights);
  model_ = scores(options) ? stored_model(options, *weights_) : model_to_train(options, console);
  backend_ = open_backend(options, console);
}

DataRequest Invocation::data_request() const {
  if (options_.data.empty()) {
    throw bad_input("{} needs --data_dir=PATH: a folder of IDX files, or an NPZ file",
                    name_of(options_.command));
  }
  return {options_.data, model_, budget()};
}

Session Invocation::open_session(std::function<std::vector<StepKind>(int64_t)> kinds) const {
  Session session(*backend_, model_,
                  {batch(), std::move(kinds), options_.seed, budget(),
                   options_.train.save.has_value(), weights_.has_value()});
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
