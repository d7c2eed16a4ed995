#include "tools/doctor/examination.h"

#include <thread>

#include "core/error.h"
#include "models/zoo/catalog.h"
#include "runtime/data/loading.h"
#include "runtime/devices/gpu_loader.h"
#include "runtime/training/model_fitting.h"
#include "tools/doctor/findings.h"
#include "tools/doctor/frameworks.h"
#include "tools/doctor/neighbours.h"
#include "tools/doctor/system_facts.h"
#include "tools/doctor/workload.h"

namespace enginebench::doctor {
namespace {

struct Input {
  ModelSpec spec;
  Examples examples;
};

ModelSpec named_model(const Examination& request) {
  return choose_model(request.model, nullptr, CheckpointUse::starting_point);
}

Input load_input(const Examination& request, ModelSpec spec, int threads) {
  const auto fit = [&](const DataOutline& data) -> const ModelSpec& {
    fit_model_to_data(spec, data, request.model, StartingWeights::random,
                      [](const std::string&) {});
    return spec;
  };
  const DataRequest wanted{.paths = request.data,
                           .model = DataSpec::of(spec),
                           .budget = request.budget,
                           .fit_model = fit,
                           .threads = threads,
                           .checks_photos = false};
  Examples examples = load_examples(wanted, Wanted::train, true);
  return {std::move(spec), std::move(examples)};
}

// For --model, or else for the first of the usual models that takes the data.
Input load_input(const Examination& request, int threads) {
  ModelChoice choice = request.model;
  choice.awaits_data = true;
  if (choice.is_named())
    return load_input(request, choose_model(choice, nullptr, CheckpointUse::starting_point),
                      threads);
  std::string refusal;
  for (const char* name : {"mnist_mlp", "donkey_linear", "resnet50"}) {
    try {
      return load_input(request, make_model(name), threads);
    } catch (const Error& error) {
      if (error.code() != ExitCode::bad_input) throw;
      if (refusal.empty()) refusal = error.what();
    }
  }
  throw bad_input("{}. If the data is for another model, name that with --model", refusal);
}

InputFacts measure_input(const Examination& request, const Input& input, const Backend& backend,
                         double ceiling_gflops) {
  // Halved, as two sessions hold memory and take time at once.
  const int64_t batch = affordable_batch(input.spec, ceiling_gflops / 2);
  Workload synthetic(backend, input.spec, batch, request.budget);
  Workload real(backend, input.spec, batch, request.budget, &input.examples);
  const auto [synthetic_rate, real_rate] = time_in_turns(synthetic, real);
  return {input.spec.model.name, synthetic_rate, real_rate, input.spec.model.takes_tokens()};
}

}  // namespace

std::vector<TrainingRate> measure_training(const Examination& request, const Backend& backend,
                                           double ceiling_gflops) {
  constexpr double kSeconds = 1;
  const bool has_other = request.model.is_named() && request.model.name != "mnist_mlp";
  const auto time = [&](const ModelSpec& spec) {
    return time_training(backend, spec, ceiling_gflops, request.budget, kSeconds);
  };
  return {time(make_model("mnist_mlp")),
          time(has_other ? named_model(request) : make_model("donkey_linear"))};
}

double ceiling_of(const Facts& facts, Precision precision) {
  if (!facts.gpu.name.empty()) return facts.gpu.matrix_gflops;
  double ceiling = facts.cpu.ceiling_gflops;
  for (const Bf16Rate& rate : facts.cpu.bf16) {
    if (precision == Precision::bf16) ceiling = std::max(ceiling, rate.gflops);
  }
  return ceiling;
}

Facts glance(const Device& device) {
  Facts facts;
  facts.system = read_system_facts();
  // The variables do not bind our runs, and a lower --isa is the user's own wish.
  facts.system.variables.clear();
  facts.choices = {.device = "auto",
                   .isa = facts.system.best_isa,
                   .threads = device.backend->describe().threads,
                   .why_no_gpu = device.why_no_gpu};
  if (is_crowded(facts)) {
    const NeighbourWatch watch;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    facts.system.neighbours = watch.busiest();
  }
  return facts;
}

Facts examine(Examination request) {
  const DeviceOptions& wanted = request.device;
  if (wanted.kind != DeviceKind::automatic && wanted.kind != DeviceKind::cpu &&
      wanted.kind != DeviceKind::gpu)
    throw bad_input("doctor examines hardware; use --device=auto, cpu or gpu");
  std::optional<PythonEnvironment> python;
  if (request.python) python.emplace(*request.python);
  Facts facts;
  facts.choices.device = kDeviceNames[static_cast<size_t>(wanted.kind)];
  facts.choices.isa = name_of(choose_isa(wanted.isa));

  std::unique_ptr<Backend> gpu;
  const auto give_up_gpu = [&](const Error& error) {
    gpu.reset();
    facts.choices.why_no_gpu = error.what();
  };
  try {
    if (wanted.kind != DeviceKind::cpu) {
      if (const auto cause = why_no_gpu_can_run()) throw unavailable("{}", *cause);
      gpu = load_gpu_plugin().open(wanted.gpu, wanted.precision);
    }
  } catch (const Error& error) {
    give_up_gpu(error);
  }
  if (wanted.kind == DeviceKind::cpu) require_cpu_precision(wanted.precision, {});
  if (!gpu && wanted.kind == DeviceKind::automatic)
    require_cpu_precision(wanted.precision, facts.choices.why_no_gpu);
  facts.system = read_system_facts();
  facts.system.free_bytes = std::min(facts.system.free_bytes, request.budget.sure_room());
  facts.choices.threads = wanted.threads.value_or(facts.system.available_cores);

  std::optional<Input> input;
  if (!request.data.empty()) input = load_input(request, facts.choices.threads);
  // A file is imported once, before the measurements, with the sizes of the data.
  if (request.model.onnx) request.model.own = input ? input->spec : named_model(request);
  measure_cpu(request, facts);
  try {
    // A card that opens may still fail at its first convolution.
    if (gpu) facts.gpu = measure_gpu(request, *gpu);
  } catch (const Error& error) {
    give_up_gpu(error);
  }
  if (input && gpu) {
    facts.input = measure_input(request, *input, *gpu, facts.gpu.matrix_gflops);
  } else if (input) {
    const auto cpu = make_cpu_backend({choose_isa(wanted.isa), facts.choices.threads});
    facts.input = measure_input(request, *input, *cpu, facts.cpu.ceiling_gflops);
  }
  gpu.reset();  // the frameworks need its memory
  if (python) facts.python = python->examine(wanted.kind == DeviceKind::cpu);
  return facts;
}

}  // namespace enginebench::doctor
