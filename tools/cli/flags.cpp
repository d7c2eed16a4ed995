#include "tools/cli/flags.h"

#include <algorithm>

#include "core/error.h"
#include "models/zoo/catalog.h"
#include "runtime/data/outline.h"
#include "runtime/files/text.h"
#include "runtime/training/hub/model_folder.h"
#include "runtime/training/imported/opening.h"

namespace enginebench::cli {
namespace {

constexpr Commands kBench = only(Command::bench);
constexpr Commands kTrain = only(Command::train);
constexpr Commands kTraining = kBench | kTrain;
constexpr Commands kScoring = only(Command::eval) | only(Command::predict);
constexpr Commands kRunning = kTraining | kScoring;
constexpr Commands kExport = only(Command::export_model);
constexpr Commands kDoctor = only(Command::doctor);
constexpr Commands kSweep = only(Command::sweep);
constexpr Commands kCompare = only(Command::compare);
constexpr Commands kReport = only(Command::report);
constexpr int64_t kMostReplicas = 256;
constexpr Commands kAll = kAllCommands;
constexpr Commands kComputing = ~(kSweep | kCompare | kReport);

using O = Options&;
using V = const FlagValue&;

void set_isa(O o, V v) {
  std::vector<std::string_view> names(kIsaNames.begin(), kIsaNames.end());
  names.emplace_back("auto");
  const auto index = v.one_of<size_t>(names);
  o.run.device.isa =
      index < kIsaNames.size() ? std::optional(static_cast<Isa>(index)) : std::nullopt;
}

// Returns whether the flag names an ONNX file.
bool set_onnx(O o, V v) {
  std::error_code absent;
  std::optional<std::filesystem::path>& onnx = o.run.model.onnx;
  if (!has_onnx_name(v.text()) || std::filesystem::is_directory(v.path(), absent)) return false;
  if (!std::filesystem::exists(v.path(), absent))
    throw bad_input("there is no file {}; check the path", v.text());
  if (onnx && onnx != v.path())
    throw bad_input("{} and {} each hold a model with its weights; give one of them",
                    onnx->string(), v.text());
  onnx = v.path();
  return true;
}

void set_model(O o, V v) {
  if (set_onnx(o, v)) return;
  // The zoo's name wins, and ./NAME is the folder.
  std::error_code absent;
  const bool is_path =
      v.text().find('/') != std::string_view::npos || std::filesystem::exists(v.text(), absent);
  if (!is_path || is_in_zoo(lower_case(v.text()))) {
    o.run.model.name = model_names()[choose("model", v.text(), model_names())];
  } else if (std::filesystem::is_directory(v.path(), absent)) {
    o.run.model.folder = v.path();
  } else if (std::filesystem::exists(v.path(), absent)) {
    throw bad_input(
        "--model takes a name or a folder, and {} is a file that does not end in .onnx; give a "
        "checkpoint with --checkpoint "
        "or --init_from, or the folder that holds config.json",
        v.text());
  } else {
    throw bad_input(
        "there is no folder {}; enginebench downloads nothing, so fetch the model's config.json "
        "and model.safetensors with a hub's client",
        v.text());
  }
}

void set_weights(O o, V v) {
  if (set_onnx(o, v)) return;
  (is_model_folder(v.path()) ? o.run.model.folder : o.run.checkpoint.weights) = v.path();
}

void set_classes(O o, V v) {
  o.run.model.classes_from_data = lower_case(v.text()) == "auto";
  if (!o.run.model.classes_from_data) o.run.model.options.classes = v.integer(1, kMostClasses);
}

void set_hidden(O o, V v) {
  constexpr size_t kMostLayers = 1000;
  std::vector<int64_t>& widths = o.run.model.options.hidden.emplace();
  if (lower_case(v.text()) == "none") return;
  for (const std::string_view part : split(v.text(), ','))
    widths.push_back(FlagValue(v.flag(), part).integer(1, 1 << 20));
  if (widths.size() > kMostLayers) v.refuse(fmt::format("up to {} layers", kMostLayers));
}

// The name may have colons of its own.
void add_input_shape(O o, V v) {
  const size_t colon = v.text().rfind(':');
  const std::string sizes = lower_case(v.text().substr(colon + 1));
  Shape shape;
  for (const std::string_view part : split(sizes, 'x')) {
    if (part.empty() || part.find_first_not_of("0123456789") != std::string_view::npos)
      v.refuse("one example's sizes, such as 3x224x224 or input_ids:128");
    shape.push_back(FlagValue(v.flag(), part).integer(1));
  }
  o.run.model
      .input_shapes[std::string(v.text().substr(0, colon == std::string_view::npos ? 0 : colon))] =
      shape;
}

std::vector<double> list_of(double (FlagValue::*read)() const, V v) {
  std::vector<double> values;
  for (const std::string_view part : split(v.text(), ','))
    values.push_back((FlagValue(v.flag(), trimmed(part)).*read)());
  return values;
}

void append_list(std::vector<std::string>& list, V v) {
  for (const std::string_view part : split(v.text(), ',')) list.emplace_back(trimmed(part));
}

void add_data(O o, V v) { std::ranges::copy(v.paths(), std::back_inserter(o.data)); }

void set_crop(O o, V v) {
  std::vector<int64_t> margins;
  for (const std::string_view part : split(v.text(), ','))
    margins.push_back(FlagValue(v.flag(), part).integer(0, kLargestImageSide));
  if (margins.size() > 4) v.refuse("TOP, or TOP,BOTTOM,LEFT,RIGHT");
  margins.resize(4);
  o.run.recipe.crop = {margins[0], margins[1], margins[2], margins[3]};
}

void set_augmentations(O o, V v) {
  constexpr std::array<std::string_view, 5> kNames = {"brightness", "blur", "crop", "mirror",
                                                      "none"};
  for (const std::string_view part : split(v.text(), ',')) {
    const size_t index = choose("augmentation", part, kNames);
    o.run.recipe.brightness = o.run.recipe.brightness == true || index == 0;
    o.run.recipe.blur = o.run.recipe.blur == true || index == 1;
    o.run.recipe.random_crop = o.run.recipe.random_crop == true || index == 2;
    o.run.recipe.mirror = o.run.recipe.mirror == true || index == 3;
  }
}

void set_subset(O o, V v) {
  constexpr std::array kWanted = {Wanted::train, Wanted::validation, Wanted::test};
  const std::optional<Subset> subset = subset_of_word(lower_case(v.text()));
  o.subset = kWanted[subset ? static_cast<size_t>(*subset) : v.one_of<size_t>(kSubsetNames)];
}

void set_seed(O o, V v) { o.run.recipe.seed = v.integer(0, INT64_MAX); }

void set_intra_threads(O o, V v) {
  const auto threads = static_cast<int>(v.integer(0, kMostThreads));
  o.run.device.threads = threads > 0 ? std::optional(threads) : std::nullopt;
}

template <float Optimizer::*kField, double (FlagValue::*kRead)() const, OptimizerKind... kOnlyFor>
void set_constant(O o, V v) {
  o.run.recipe.constants[std::string(v.flag())] = {
      kField, static_cast<float>((v.*kRead)()), {kOnlyFor...}};
}

constexpr auto kFraction = &FlagValue::fraction;
constexpr auto kPositive = &FlagValue::positive;
constexpr auto kNonNegative = &FlagValue::non_negative;

void set_loss_type(O o, V v) {
  constexpr std::array<std::string_view, 2> kNames = {"total_loss", "base_loss"};
  o.run.recipe.reports_weight_decay = v.one_of<size_t>(kNames) == 0;
}

void set_data_format(O o, V v) {
  constexpr std::array<std::string_view, 2> kNames = {"nchw", "nhwc"};
  o.tf.data_format = v.one_of<size_t>(kNames) == 0 ? "NCHW" : "NHWC";
}

void set_variable_update(O o, V v) {
  for (const char* name :
       {"distributed_replicated", "distributed_all_reduce", "collective_all_reduce"}) {
    if (lower_case(v.text()) == name) v.refuse("horovod, under mpirun, for several hosts");
  }
  o.run.replicas.update = v.one_of<VariableUpdate>(kVariableUpdateNames);
}

void check_data_name(O /*o*/, V v) {
  if (!v.text().empty() && lower_case(v.text()) != "imagenet") {
    v.refuse("imagenet, as there are no models for the other data sets of tf_cnn_benchmarks");
  }
}

void set_plan_cache(Options& options, const FlagValue& value) {
  constexpr std::array<std::string_view, 5> kOff = {"off", "false", "no", "none", "0"};
  const bool is_off = std::ranges::count(kOff, lower_case(value.text())) > 0;
  options.run.device.plan_folder = is_off ? std::nullopt : std::optional(value.path());
}

void set_gpu_indices(O o, V v) {
  if (v.text().empty()) return;
  for (const std::string_view part : split(v.text(), ',')) {
    const auto index = static_cast<int>(FlagValue(v.flag(), part).integer(0, INT32_MAX));
    if (std::ranges::count(o.run.replicas.gpu_indices, index) > 0)
      v.refuse("a list that names each GPU once");
    if (std::ssize(o.run.replicas.gpu_indices) == kMostReplicas)
      v.refuse(fmt::format("up to {} GPUs", kMostReplicas));
    o.run.replicas.gpu_indices.push_back(index);
  }
  o.run.device.gpu.index = o.run.replicas.gpu_indices[0];
}

void set_loss_scale(O o, V v) {
  if (v.positive() < op::AdjustLossScale::kLeastScale ||
      v.positive() > op::AdjustLossScale::kMostScale)
    v.refuse("a number such as 128");
  o.run.recipe.loss_scale = static_cast<float>(v.positive());
}

double percent(V v) {
  const FlagValue number(v.flag(),
                         v.text().substr(0, v.text().size() - (v.text().ends_with('%') ? 1 : 0)));
  if (number.non_negative() >= 100) v.refuse("a percentage below 100");
  return number.non_negative();
}

void handled_by_parser(O /*o*/, V /*v*/) {}

constexpr Flag kFlags[] = {
    {"model", "NAME", kComputing, "one that `enginebench models` lists, an ONNX file, or a folder of timm or transformers; by default the checkpoint or the data decides", set_model},
    {"device", "auto|cpu|gpu|reference", kComputing, "where to run; gpu never falls back",
     [](O o, V v) { o.run.device.kind = v.one_of<DeviceKind>(kDeviceNames); }},
    {"isa", "auto|generic|sse41|avx|avx2|avx512|avx512_bf16|amx|neon|vsx", kComputing,
     "the highest instruction set for all CPU kernels, oneDNN's included", set_isa},
    {"threads", "N", kComputing, "by default the cores that affinity and container quota allow",
     [](O o, V v) { o.run.device.threads = static_cast<int>(v.integer(1, kMostThreads)); }},
    {"pin_threads", "auto|on|off", kRunning | only(Command::verify), "keeps each thread on one core; auto does if the host is idle and the threads fill it",
     [](O o, V v) { o.run.device.pin_threads = v.one_of<PinThreads>(kPinThreadsNames); }},
    {"precision", "fp32|tf32|fp16|bf16", kComputing, "fp32 is strict; tf32 and fp16 need a GPU",
     [](O o, V v) {
       o.run.device.precision = v.one_of<Precision>(kPrecisionNames);
       o.run.device.precision_was_given = true;
     }},
    {"use_fp16", "", kComputing, "the same as --precision=fp16",
     [](O o, V v) {
       o.run.device.precision_was_given = true;
       if (v.boolean()) {
         o.run.device.precision = Precision::fp16;
       } else if (o.run.device.precision == Precision::fp16) {
         o.run.device.precision = Precision::fp32;
       }
     }},
    {"conv_kernels", "auto|direct|onednn|winograd", kComputing,
     "who runs the CPU's convolutions; auto chooses by shape",
     [](O o, V v) { o.run.device.conv_kernels = v.one_of<ConvKernels>(kConvKernelNames); }},
    {"winograd", "", kComputing, "on by default; --nowinograd keeps to convolutions that round less", [](O o, V v) { o.run.device.winograd = o.run.device.gpu.winograd = v.boolean(); }},
{"gpu_indices", "I,J,...", kComputing, "which of the visible GPUs to use (from 0 on)", set_gpu_indices},
    {"cuda_graph", "", kComputing, "on by default; --nocuda_graph launches operation by operation",
     [](O o, V v) { o.run.device.gpu.cuda_graph = v.boolean(); }},
    {"plan_cache", "FOLDER|off", kComputing, "where a GPU's timed choices are kept (~/.cache/enginebench/plans)",
     set_plan_cache},
    {"deterministic", "", kComputing,
     "makes a GPU repeat its results bit for bit, as the CPU always does",
     [](O o, V v) { o.run.device.gpu.deterministic = v.boolean(); }},
{"num_gpus", "N", kTraining, "replicas, each with a batch of its own; on the CPU, groups of cores", [](O o, V v) { o.run.replicas.count = static_cast<int>(v.integer(1, kMostReplicas)); }},
{"variable_update", "parameter_server|replicated|independent|horovod", kTraining, "how replicas exchange gradients; horovod is for mpirun", set_variable_update},
{"local_parameter_device", "gpu|cpu", kTraining, "where the parameter servers of GPUs are", [](O o, V v) { o.run.replicas.parameters_on_host = v.one_of<size_t>(std::array<std::string_view, 2>{"gpu", "cpu"}) == 1; }},
{"gradient_repacking", "N", kTraining, "the most buckets that gradients travel in; 0 chooses by size", [](O o, V v) { o.run.replicas.gradient_buckets = v.integer(0, INT32_MAX); }},
{"replica_timeout", "S", kTraining, "ends the job if a rank keeps the others waiting that long (120)", [](O o, V v) { o.run.replicas.timeout_seconds = v.positive(); }},
    {"memory_limit", "SIZE", kComputing, "the most that the process may hold, such as 512M",
     [](O o, V v) { o.run.memory_limit = v.bytes(); }},
    {"seed", "N", kComputing, "for weights, shuffling, dropout and synthetic data (1234)", set_seed},

    {"batch_size", "N", kRunning, "examples in a step; by default the model's own",
     [](O o, V v) {
       if (v.text() == "0")
         v.refuse("a whole number of 1 or more (leave it out for the model's own batch)");
       o.run.recipe.batch_size = v.integer(1, int64_t{1} << 40);
     }},
    {"image_size", "HxW", kRunning | kExport | only(Command::models),
     "another input size for a convolutional model",
     [](O o, V v) { o.run.model.options.image_size = v.image_size(); }},
    {"sequence_length", "N", kRunning | kExport | only(Command::models), "the tokens of an example; by default the data's, or the model's own",
     [](O o, V v) { o.run.model.options.sequence_length = v.integer(1, 1 << 20); }},
    {"input_shape", "NAME:AxB", kRunning | kExport | kDoctor | only(Command::models) | only(Command::verify), "one example's sizes in an input of an ONNX file; repeatable", add_input_shape, true},
    {"loss", "cross_entropy|binary_cross_entropy|squared_error", kRunning | only(Command::verify), "by default the model's own, or what an ONNX file's output and the labels suggest",
     [](O o, V v) { o.run.model.loss = v.one_of<op::LossKind>(kLossNames); }},
    {"pixel_mean", "R,G,B", kRunning | kExport, "is taken from a photo's values of 0 to 1; by default the model's own",
     [](O o, V v) { o.run.recipe.pixel_mean = list_of(&FlagValue::number, v); }},
    {"pixel_std", "R,G,B", kRunning | kExport, "then divides them", [](O o, V v) { o.run.recipe.pixel_deviation = list_of(kPositive, v); }},
    {"num_classes", "auto|N", kRunning | kExport | only(Command::models), "the outputs of the last layer; auto counts the data's classes, and 1 learns a number", set_classes},
    {"hidden", "N,M,...", kRunning | only(Command::models), "the widths of an mlp's hidden layers, or none (64,64)", set_hidden},
    {"throttle_range", "R", kRunning | kExport,
     "the car's MODEL_CATEGORICAL_MAX_THROTTLE_RANGE, for donkey_categorical (0.8)",
     [](O o, V v) {
       if (v.positive() < 1e-6 || v.positive() > 1e6) v.refuse("a number such as 0.8");
       o.run.model.options.throttle_range = v.positive();
     }},
    {"crop", "TOP[,BOTTOM,LEFT,RIGHT]", kRunning | kExport, "blacks out these margins, as a Donkey Car's CROP does", set_crop},
{"augmentations", "LIST", kTraining, "none; crop and mirror for photos; brightness and blur for tubs", set_augmentations},
{"distortions", "", kRunning, "varies the colours of photos in training", [](O o, V v) { o.run.recipe.distortions = v.boolean(); }},
{"dropout", "RATE", kRunning, "the share of units that training drops",
     [](O o, V v) { o.run.model.options.dropout = v.fraction(); }},
    {"drop_path", "RATE", kTraining, "stochastic depth: how often training skips the last block",
     [](O o, V v) { o.run.model.options.drop_path = v.fraction(); }},
    {"freeze", "PATTERN", kTraining | only(Command::models), "layers that do not train, such as conv1,layer1 or backbone; repeatable",
     [](O o, V v) { append_list(o.run.model.frozen, v); }, true},
    {"label_smoothing", "S", kTraining, "the share of each label that training spreads over all classes",
     [](O o, V v) { o.run.recipe.label_smoothing = v.fraction(); }},
    {"optimizer", "sgd|momentum|rmsprop|adam|adamw", kTraining, "by default the model's own",
     [](O o, V v) { o.run.recipe.optimizer = v.one_of<OptimizerKind>(kOptimizerNames); }},
    {"init_learning_rate", "RATE", kTraining, "by default the model's or the optimizer's own",
     [](O o, V v) { o.run.recipe.learning_rate = v.non_negative(); }},
    {"schedule", "constant|cosine", kTraining, "how the rate changes over the run; by default the model's own",
     [](O o, V v) { o.run.recipe.cosine = v.one_of<size_t>(std::array<std::string_view, 2>{"constant", "cosine"}) == 1; }},
    {"warmup", "SHARE", kTraining, "the share of a cosine schedule in which the rate rises (0.1)",
     [](O o, V v) { o.run.recipe.warmup_share = v.fraction(); }},
    {"weight_decay", "D", kTraining, "adds D/2 times the sum of squared parameters to the loss; adamw shrinks them instead",
     set_constant<&Optimizer::weight_decay, kNonNegative>},
    {"gradient_clip", "C", kTraining, "clamps each element of the gradient to -C..C",
     set_constant<&Optimizer::gradient_clip, kNonNegative>},
    {"max_gradient_norm", "N", kTraining, "scales all gradients down together if their norm is above N",
     set_constant<&Optimizer::max_gradient_norm, kNonNegative>},
    {"fp16_loss_scale", "S", kTraining,
     "multiplies the loss in a 16-bit type (128 in fp16, 1 in bf16)", set_loss_scale},
    {"fp16_enable_auto_loss_scale", "", kTraining,
     "skips a step whose gradients overflow, and halves the scale",
     [](O o, V v) { o.run.recipe.dynamic_loss_scale = v.boolean(); }},
    {"fp16_inc_loss_scale_every_n", "N", kTraining, "clean steps before that scale doubles (1000)",
     [](O o, V v) { o.run.recipe.loss_scale_interval = v.integer(0, 1 << 24); }},
    {"piecewise_learning_rate_schedule", "R0;E1;R1", kTraining,
     "rate R0, then R1 from epoch E1, and so on",
     [](O o, V v) {
       if (!v.text().empty()) o.run.recipe.piecewise = v.piecewise_schedule();
     }},

    {"num_batches", "N", kBench, "timed steps (100, which 0 means too)",
     [](O o, V v) {
       if (v.integer(0) > 0) o.bench.batches = v.integer(0);
     }},
    {"num_epochs", "E", kBench, "timed steps, as passes over the data set",
     [](O o, V v) { o.bench.epochs = v.positive(); }},
    {"num_warmup_batches", "N", kBench, "untimed steps before them (10)",
     [](O o, V v) { o.bench.timing.warmup_steps = v.integer(0); }},
    {"display_every", "N", kBench, "steps between lines (10)",
     [](O o, V v) { o.bench.timing.display_every = v.integer(1); }},
    {"max_seconds", "S", kBench, "ends the timed steps early, after at least three",
     [](O o, V v) { o.bench.timing.max_seconds = v.non_negative(); }},
    {"max_warmup_seconds", "S", kBench, "ends the warm-up early, after at least one step", [](O o, V v) { o.bench.timing.max_warmup_seconds = v.non_negative(); }},
{"dry_run", "", kTraining, "gives a step's memory, bytes and launches without running it; needs no card",
     [](O o, V v) { o.run.device.only_plans = v.boolean(); }},
{"gpu_memory", "SIZE", kTraining, "with --dry_run, plans for a card that has that much free",
     [](O o, V v) { o.run.device.planned_gpu_bytes = v.bytes(); }},
{"forward_only", "", kBench, "times inference, and reports its latency", [](O o, V v) { o.bench.forward_only = v.boolean(); }},
    {"eval", "", kBench, "scores the checkpoint in --train_dir, as tf_cnn_benchmarks does", [](O o, V v) { o.tf.eval = v.boolean(); }},
{"print_training_accuracy", "", kBench, "adds top-1 and top-5 columns",
     [](O o, V v) { o.bench.scores_training = v.boolean(); }},

    {"data_dir", "PATH", kRunning | kDoctor, "tubs, folders of classes, TFRecords, IDX, NPZ or CSV; repeatable", add_data,
     true},
    {"tub", "PATH", kRunning | kDoctor, "another name for --data_dir", add_data, true},
    {"target", "COLUMN", kRunning, "what to predict from the other columns of a CSV file", [](O o, V v) { o.table.target = trimmed(v.text()); }},
    {"ignore_columns", "A,B", kTraining, "columns of that file not to learn from; repeatable", [](O o, V v) { append_list(o.table.ignored_columns, v); }, true},
    {"decimal", "point|comma", kRunning, "the decimal mark of a CSV file, where its numbers leave a doubt",
     [](O o, V v) { o.table.decimal_mark = v.one_of<DecimalMark>(std::array<std::string_view, 2>{"point", "comma"}); }},
    {"top", "K", only(Command::predict), "shows the K likeliest classes of each example, as a table", [](O o, V v) { o.top = v.integer(1, 1000); }},
    {"epochs", "N", kTrain, "the most passes over the data (15; 100 for Donkey Car and mlp; 3 or 5 to fine-tune)", [](O o, V v) { o.run.recipe.epochs = v.integer(1); }},
{"patience", "N", kTrain, "stops after N epochs without a gain; 0 never does (0; 5 for Donkey Car; 10 for mlp)", [](O o, V v) { o.run.recipe.patience = v.integer(0); }},
{"min_delta", "D", kTrain, "the fall in validation loss that is a gain (0; 0.0005 for Donkey Car)", [](O o, V v) { o.run.recipe.min_delta = v.non_negative(); }},
{"keep_best", "", kTrain, "saves the best epoch's weights, not the last one's (on for Donkey Car and mlp)", [](O o, V v) { o.run.recipe.keep_best = v.boolean(); }},
    {"shuffle", "", kTrain, "on by default; --noshuffle keeps the data's order",
     [](O o, V v) { o.run.recipe.shuffle = v.boolean(); }},
    {"validation_split", "F", kTrain, "the share held out of data that has no validation or test part (0.2)",
     [](O o, V v) { o.run.recipe.validation_split = v.fraction(); }},
    {"subset", "train|validation|test", kScoring, "by default the last of these that the data has", set_subset},

    {"save", "FILE", kTraining, "writes a checkpoint; train does so after each epoch",
     [](O o, V v) { o.run.checkpoint.save = v.path(); }},
    {"resume", "", kTrain | kSweep, "goes on from the checkpoint at --save, or a sweep from its --json", [](O o, V v) { o.run.checkpoint.resume = v.boolean(); }},
{"train_dir", "FOLDER", kRunning | kExport, "keeps the checkpoint there, and goes on from it", [](O o, V v) { o.tf.train_dir = v.path(); }},
{"init_from", "FILE", kTraining, "starts from the weights in a safetensors file",
     set_weights},
    {"checkpoint", "FILE", kScoring | kExport | kBench, "the model to use, with its weights; in bench, with --forward_only",
     [](O o, V v) { set_weights(o, v); o.runs_checkpoint = true; }},
    {"output", "FILE", only(Command::predict) | kExport | kReport, "what predict (.csv, .npy or .npz), export (.onnx, .tflite or a folder) or report (.html) writes",
     [](O o, V v) { o.output = v.path(); }},
    
{"against", "FILE", kDoctor, "explains the difference from another host's doctor --json", [](O o, V v) { o.against = v.path(); }},
{"suite", "isa|cpu_vs_gpu|precision|batch|threads|scaling", kSweep, "a ready set of lists, which flags may change", [](O o, V v) { o.sweep.suite = v.one_of<Suite>(kSuiteNames); }},
{"format", "table|csv|markdown|json", kSweep, "of what is printed", [](O o, V v) { o.sweep.format = v.one_of<TableFormat>(kTableFormatNames); }},
{"repeats", "N", kSweep | kCompare, "independent runs of each row (3) or command (10)", [](O o, V v) { o.repeats = v.integer(1, 10000); }},
{"a", "COMMAND", kCompare, "a shell command that starts enginebench or tf_cnn_benchmarks", [](O o, V v) { o.compare.turns.commands[0] = v.text(); }},
{"b", "COMMAND", kCompare, "the one to judge against it", [](O o, V v) { o.compare.turns.commands[1] = v.text(); }},
{"margin", "PERCENT", kCompare, "speeds that differ by less are the same (5)", [](O o, V v) { o.compare.margin_percent = percent(v); }},
{"fail_if_slower", "PERCENT", kCompare, "exits 1 if B is slower by more, or did not do all of A's work", [](O o, V v) { o.compare.fail_if_slower = percent(v); }},
{"published", "", kCompare, "shows the published results for A's model", [](O o, V v) { o.compare.published = v.boolean(); }},

    {"json", "FILE", kAll, "writes the result as JSON; with -, to stdout and nothing else there",
     [](O o, V v) { o.json = v.path(); }},
    {"profile", "", kRunning, "shows time, GFLOP/s and kernel for each operation",
     [](O o, V v) { o.run.profile = v.boolean(); }},
    {"flagfile", "FILE", kAll, "reads more flags, one on each line", handled_by_parser},
    {"undefok", "A,B", kAll, "lets these unknown flags pass", handled_by_parser},
    {"help_tf_flags", "", kAll, "says what becomes of each flag of tf_cnn_benchmarks",
     [](O o, V v) { o.help_tf_flags = v.boolean(); }},
    {"help", "", kAll, "shows this", [](O o, V v) { o.help = v.boolean(); }},
    {"h", "", kAll, "", [](O o, V v) { o.help = v.boolean(); }},
    {"version", "", kAll, "shows the version", [](O o, V v) { o.version = v.boolean(); }},

    // The other flags of tf_cnn_benchmarks that work; tf_flags.cpp describes them.
    {"momentum", "X", kTraining, "",
     set_constant<&Optimizer::momentum, kFraction, OptimizerKind::momentum>},
    {"rmsprop_decay", "X", kTraining, "",
     set_constant<&Optimizer::rmsprop_decay, kFraction, OptimizerKind::rmsprop>},
    {"rmsprop_momentum", "X", kTraining, "",
     set_constant<&Optimizer::rmsprop_momentum, kFraction, OptimizerKind::rmsprop>},
    {"rmsprop_epsilon", "X", kTraining, "",
     set_constant<&Optimizer::rmsprop_epsilon, kPositive, OptimizerKind::rmsprop>},
    {"adam_beta1", "X", kTraining, "",
     set_constant<&Optimizer::adam_beta1, kFraction, OptimizerKind::adam>},
    {"adam_beta2", "X", kTraining, "",
     set_constant<&Optimizer::adam_beta2, kFraction, OptimizerKind::adam>},
    {"adam_epsilon", "X", kTraining, "",
     set_constant<&Optimizer::adam_epsilon, kPositive, OptimizerKind::adam>},
    {"num_epochs_per_decay", "X", kTraining, "",
     [](O o, V v) { o.run.recipe.epochs_per_decay = v.non_negative(); }},
    {"learning_rate_decay_factor", "X", kTraining, "",
     [](O o, V v) { o.run.recipe.decay_factor = v.non_negative(); }},
    {"minimum_learning_rate", "X", kTraining, "",
     [](O o, V v) { o.run.recipe.minimum_rate = v.non_negative(); }},
    {"num_learning_rate_warmup_epochs", "X", kTraining, "",
     [](O o, V v) { o.run.recipe.warmup_epochs = v.non_negative(); }},
    {"resnet_base_lr", "X", kTraining, "",
     [](O o, V v) { o.run.recipe.resnet_base_rate = v.non_negative(); }},
    {"loss_type_to_report", "X", kTraining, "", set_loss_type},
    {"display_perf_ewma", "X", kBench, "",
     [](O o, V v) { o.bench.timing.forgetting = v.number() == 1 ? 1 : v.fraction(); }},
    {"tf_random_seed", "X", kComputing, "", set_seed},
    {"num_intra_threads", "X", kComputing, "", set_intra_threads},
    {"data_format", "X", kRunning, "", set_data_format},
    {"data_name", "X", kRunning, "", check_data_name},
    {"eval_batch_size", "X", kBench, "", [](O o, V v) { if (v.integer(0) > 0) o.tf.eval_batch_size = v.integer(0); }},
{"num_eval_batches", "X", kBench, "", [](O o, V v) { o.tf.num_eval_batches = v.integer(1); }},
{"num_eval_epochs", "X", kBench, "", [](O o, V v) { o.tf.num_eval_epochs = v.positive(); }},
};

}  // namespace

std::vector<Command> commands_in(Commands commands) {
  std::vector<Command> members;
  for (size_t i = 0; i < kCommandNames.size(); ++i) {
    const auto command = static_cast<Command>(i);
    if ((commands & only(command)) != 0) members.push_back(command);
  }
  return members;
}

std::vector<std::string_view> names_in(Commands commands) {
  std::vector<std::string_view> names;
  for (const Command command : commands_in(commands)) names.push_back(name_of(command));
  return names;
}

std::span<const Flag> all_flags() { return kFlags; }

const Flag* find_flag(std::string_view name) {
  const auto* flag = std::ranges::find(kFlags, name, &Flag::name);
  return flag == std::end(kFlags) ? nullptr : flag;
}

}  // namespace enginebench::cli
