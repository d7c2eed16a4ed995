#include "enginebench/trainer.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.h"
#include "core/names.h"
#include "runtime/api/internals.h"
#include "runtime/devices/device.h"
#include "runtime/files/atomic_file.h"
#include "runtime/training/train.h"

namespace enginebench {
namespace {

void require_ranges(const TrainerOptions& options) {
  const auto require = [](bool holds, std::string_view rule) {
    if (!holds) throw bad_input("TrainerOptions: {}", rule);
  };
  const double rate = options.init_learning_rate.value_or(0);
  require(options.threads >= 0 && options.threads <= kMostThreads,
          fmt::format("threads must be from 0 to {}", kMostThreads));
  require(options.batch_size >= 1 && options.batch_size <= INT32_MAX,
          fmt::format("batch_size must be from 1 to {}", INT32_MAX));
  require(rate >= 0 && rate <= 1e30, "init_learning_rate must be 0 or more, and finite");
  require(options.weight_decay >= 0 && std::isfinite(options.weight_decay),
          "weight_decay must be 0 or more, and finite");
}

Precision precision_of(const TrainerOptions& options) {
  return static_cast<Precision>(choose("precision", options.precision, kPrecisionNames));
}

using Note = decltype(TrainerOptions::on_note);

Note note_of(const TrainerOptions& options) {
  if (options.on_note) return options.on_note;
  return [](const std::string& text) { fmt::print(stderr, "enginebench: {}\n", text); };
}

std::unique_ptr<Backend> open_backend(const TrainerOptions& options) {
  const Note note = note_of(options);
  DeviceOptions wanted;
  wanted.kind = static_cast<DeviceKind>(choose("device", options.device, kDeviceNames));
  wanted.precision = precision_of(options);
  if (options.threads > 0) wanted.threads = options.threads;
  wanted.gpu.warn = note;
  Device device = open_device(wanted);
  for (const std::string& text : device.notes) note(text);
  return std::move(device.backend);
}

Model with_training(Model model, const TrainerOptions& options) {
  model.optimizer.kind =
      static_cast<OptimizerKind>(choose("optimizer", options.optimizer, kOptimizerNames));
  model.optimizer.weight_decay = options.weight_decay;
  model.learning_rate = {
      options.init_learning_rate.value_or(keras_learning_rate(model.optimizer.kind))};
  model.dataset_size = options.batch_size;  // the rate is constant, so any epoch will do
  if (precision_of(options) == Precision::fp16) model.loss_scaling = {kFp16LossScale, true};
  return model;
}

// Inference is in the plan only so that its memory is checked now.
SessionPlan plan_for(const TrainerOptions& options) {
  const auto kinds = [](int64_t batch) {
    return std::vector<StepKind>{{Mode::train, batch}, {Mode::evaluate, batch}};
  };
  return {.batch = options.batch_size,
          .kinds = kinds,
          .seed = options.seed,
          .budget = MemoryBudget(),
          .saves = true,
          .loads = true};
}

}  // namespace

struct Trainer::Impl {
  Impl(const Model& model, const TrainerOptions& options)
      : backend(open_backend(options)),
        session(*backend, with_training(model, options), plan_for(options)),
        shuffles(options.shuffle),
        note(note_of(options)) {}

  const Examples& prepare(const Dataset& data, Mode mode) {
    const Examples& examples = data.impl_->examples_for(session.model(), mode != Mode::predict);
    session.prepare(*backend, steps_of_pass(mode, examples, session.batch()));
    return examples;
  }

  // Puts every variable back if `load` throws.
  template <typename Load>
  void all_or_nothing(Load load) {
    Weights before;
    for (const Variable& variable : session.variables()) {
      MemoryBudget().require(variable.type.bytes(), "loading a checkpoint");
      before[variable.name].resize(variable.type.elements());
      session.state().read(variable.name, before[variable.name]);
    }
    try {
      load();
    } catch (const std::exception&) {
      for (const auto& [name, values] : before) session.state().write(name, values);
      throw;
    }
  }

  std::unique_ptr<Backend> backend;
  Session session;
  bool shuffles;
  Note note;
  int64_t epochs_done = 0;
  std::optional<std::string> trained_on;      // the value of kDataKey
  std::optional<Checkpoint> resumed;          // until the first epoch has shown its data
  std::set<std::filesystem::path> own_files;  // which this run has saved to or resumed from
};

Trainer::Trainer(const Network& network, const TrainerOptions& options) {
  require_ranges(options);
  impl_ = std::make_unique<Impl>(network.impl_->model(), options);
}

Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;
Trainer::~Trainer() = default;

std::string Trainer::device() const { return impl_->backend->describe().device; }

int64_t Trainer::epochs_done() const { return impl_->epochs_done; }

double Trainer::train_epoch(const Dataset& data) {
  Session& session = impl_->session;
  const Examples& examples = impl_->prepare(data, Mode::train);
  const uint64_t fingerprint = data.impl_->fingerprint;
  if (impl_->resumed) impl_->resumed->require_same_data(fingerprint);
  impl_->resumed.reset();
  const std::string text = fingerprint_text(fingerprint);
  impl_->trained_on = impl_->trained_on.value_or(text) == text ? text : kSeveralDataSets;

  PassState pass;
  train_pass(session, order_of_epoch(examples, session.seed(), impl_->epochs_done, impl_->shuffles),
             INT64_MAX, pass, {});
  ++impl_->epochs_done;
  return pass.loss;
}

Evaluation Trainer::evaluate(const Dataset& data) {
  const Score score = enginebench::evaluate(impl_->session, impl_->prepare(data, Mode::evaluate));
  return {score.loss, score.accuracy};
}

std::vector<float> Trainer::predict(const Dataset& data) {
  return enginebench::predict(impl_->session, impl_->prepare(data, Mode::predict));
}

void Trainer::save(const std::filesystem::path& path) const {
  CheckpointWriter writer(path);
  const std::filesystem::path file = resolved(path);
  const auto note = impl_->own_files.contains(file) ? std::nullopt : writer.keep_present_file();
  Metadata more{{"epochs", std::to_string(impl_->epochs_done)},
                {"shuffle", impl_->shuffles ? "true" : "false"}};
  if (impl_->trained_on) more[kDataKey] = *impl_->trained_on;
  writer.save(impl_->session, more);
  impl_->own_files.insert(file);
  if (note) impl_->note(*note);
}

void Trainer::load_weights(const std::filesystem::path& path) {
  const Checkpoint checkpoint(path);
  impl_->all_or_nothing([&] {
    const std::vector<std::string> unused = checkpoint.load_weights(impl_->session);
    if (!unused.empty())
      impl_->note(fmt::format("{} of the tensors in {} are not used, such as {}", unused.size(),
                              path.string(), unused[0]));
  });
  impl_->resumed.reset();
}

void Trainer::resume(const std::filesystem::path& path) {
  const Checkpoint checkpoint(path, "load_weights");
  const std::string text = checkpoint.metadata("epochs").value_or("");
  int32_t epochs = -1;
  std::from_chars(text.data(), text.data() + text.size(), epochs);
  if (epochs < 0) throw bad_input("{} was not saved by a Trainer; use load_weights", path.string());
  checkpoint.require_same_settings(impl_->session);
  if (const auto shuffle = checkpoint.metadata("shuffle"))
    checkpoint.require_same({{"shuffle", shuffle == "true"}}, {{"shuffle", impl_->shuffles}});
  impl_->all_or_nothing([&] { checkpoint.restore(impl_->session); });
  impl_->epochs_done = epochs;
  impl_->trained_on = checkpoint.metadata(kDataKey);
  impl_->resumed = checkpoint;
  impl_->own_files.insert(resolved(path));
}

}  // namespace enginebench
