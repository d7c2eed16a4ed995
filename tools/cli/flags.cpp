#include "tools/cli/flags.h"

#include <algorithm>

#include "runtime/files/text.h"
#include "tools/cli/flag_setters.h"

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
constexpr Commands kScore = only(Command::score);
constexpr Commands kGates = kCompare | kScore;
constexpr Commands kAll = kAllCommands;
constexpr Commands kComputing = ~(kSweep | kCompare | kReport);

template <float Optimizer::*kField, double (FlagValue::*kRead)() const, OptimizerKind... kOnlyFor>
void set_constant(O o, V v) {
  o.run.recipe.constants[std::string(v.flag())] = {
      kField, static_cast<float>((v.*kRead)()), {kOnlyFor...}};
}

constexpr auto kFraction = &FlagValue::fraction;
constexpr auto kPositive = &FlagValue::positive;
constexpr auto kNonNegative = &FlagValue::non_negative;

void handled_by_parser(O /*o*/, V /*v*/) {}

constexpr Flag kModelFlags[] = {
    {"model", "NAME", kComputing & ~kScore,
     "one that `enginebench models` lists, an ONNX file, or a folder of timm or transformers",
     set_model},
    {"checkpoint", "FILE", kScoring | kExport | kBench,
     "the model to use, with its weights; in bench, with --forward_only",
     [](O o, V v) {
       set_weights(o, v);
       o.runs_checkpoint = true;
     }},
    {"init_from", "FILE", kTraining,
     "starts from the weights in a checkpoint, or in a Donkey Car's .tflite file", set_weights},
    {"image_size", "HxW", kRunning | kExport | only(Command::models),
     "another input size for a convolutional model",
     [](O o, V v) { o.run.model.options.image_size = v.image_size(); }},
    {"sequence_length", "N", kRunning | kExport | only(Command::models),
     "the tokens of an example; by default the data's, or the model's own",
     [](O o, V v) { o.run.model.options.sequence_length = v.integer(1, 1 << 20); }},
    {"input_shape", "NAME:AxB",
     kRunning | kExport | kDoctor | only(Command::models) | only(Command::verify),
     "one example's sizes in an input of an ONNX file; repeatable", add_input_shape, true},
    {"num_classes", "auto|N", kRunning | kExport | only(Command::models),
     "the outputs of the last layer; auto counts the data's classes, and 1 learns a number",
     set_classes},
    {"hidden", "N,M,...", kRunning | only(Command::models),
     "the widths of an mlp's hidden layers, or none (64,64)", set_hidden},
    {"loss", "cross_entropy|binary_cross_entropy|squared_error", kRunning | only(Command::verify),
     "by default the model's own, or what an ONNX file's output and the labels suggest",
     [](O o, V v) { o.run.model.loss = v.one_of<op::LossKind>(kLossNames); }},
    {"dropout", "RATE", kRunning, "the share of units that training drops",
     [](O o, V v) { o.run.model.options.dropout = v.fraction(); }},
    {"drop_path", "RATE", kTraining, "stochastic depth: how often training skips the last block",
     [](O o, V v) { o.run.model.options.drop_path = v.fraction(); }},
    {"freeze", "PATTERN", kTraining | only(Command::models),
     "layers that do not train, such as conv1,layer1 or backbone; repeatable",
     [](O o, V v) { append_list(o.run.model.frozen, v); }, true},
};

constexpr Flag kDataFlags[] = {
    {"data_dir", "PATH", kRunning | kDoctor,
     "tubs, folders of classes, TFRecords, IDX, NPZ or CSV; repeatable", add_data, true},
    {"tub", "PATH", kRunning | kDoctor, "another name for --data_dir", add_data, true},
    {"subset", "train|validation|test", kScoring, "by default the last of these that the data has",
     set_subset},
    {"validation_split", "F", kTrain,
     "the share held out of data that has no validation or test part (0.2)",
     [](O o, V v) { o.run.recipe.validation_split = v.fraction(); }},
    {"shuffle", "", kTrain, "on by default; --noshuffle keeps the data's order",
     [](O o, V v) { o.run.recipe.shuffle = v.boolean(); }},
    {"target", "COLUMN", kRunning, "what to predict from the other columns of a CSV file",
     [](O o, V v) { o.table.target = trimmed(v.text()); }},
    {"ignore_columns", "A,B", kTraining, "columns of that file not to learn from; repeatable",
     [](O o, V v) { append_list(o.table.ignored_columns, v); }, true},
    {"decimal", "point|comma", kRunning,
     "the decimal mark of a CSV file, where its numbers leave a doubt",
     [](O o, V v) {
       o.table.decimal_mark =
           v.one_of<DecimalMark>(std::array<std::string_view, 2>{"point", "comma"});
     }},
    {"augmentations", "LIST", kTraining,
     "none; crop and mirror for photos; brightness and blur for tubs", set_augmentations},
    {"distortions", "", kRunning, "varies the colours of photos in training",
     [](O o, V v) { o.run.recipe.distortions = v.boolean(); }},
    {"pixel_mean", "R,G,B", kRunning | kExport,
     "is taken from a photo's values of 0 to 1; by default the model's own",
     [](O o, V v) { o.run.recipe.pixel_mean = list_of(&FlagValue::number, v); }},
    {"pixel_std", "R,G,B", kRunning | kExport, "then divides them",
     [](O o, V v) { o.run.recipe.pixel_deviation = list_of(kPositive, v); }},
};

constexpr Flag kDonkeyCarFlags[] = {
    {"config", "PATH", kTrain | kScoring,
     "the car's folder or myconfig.py, or none; by default the one here or above the tub",
     [](O o, V v) { o.car_config = v.path(); }},
    {"type", "linear|categorical", kRunning, "Donkey's name for the model", set_pilot_type},
    {"grey", "", kRunning | kExport, "images with one channel, as with IMAGE_DEPTH = 1",
     [](O o, V v) { o.run.model.options.channels = v.boolean() ? 1 : 3; }},
    {"crop", "TOP[,BOTTOM,LEFT,RIGHT]", kRunning | kExport,
     "blacks out these margins, as a Donkey Car's CROP does", set_crop},
    {"trapeze", "UL,UR,LL,LR,TOP,BOTTOM", kRunning | kExport,
     "blacks out all outside these corners, as a Donkey Car's TRAPEZE does", set_trapeze},
    {"mask_last", "", kTraining, "masks after the augmentations, as POST_TRANSFORMATIONS does",
     [](O o, V v) { o.run.recipe.masks_last = v.boolean(); }},
    {"throttle_range", "R", kRunning | kExport,
     "the car's MODEL_CATEGORICAL_MAX_THROTTLE_RANGE, for donkey_categorical (0.8)",
     [](O o, V v) {
       if (v.positive() < 1e-6 || v.positive() > 1e6) v.refuse("a number such as 0.8");
       o.run.model.options.throttle_range = v.positive();
     }},
};

constexpr Flag kTrainingFlags[] = {
    {"batch_size", "N", kRunning, "examples in a step; in bench, auto finds the fastest that fits",
     set_batch_size},
    {"epochs", "N", kTrain,
     "the most passes over the data (15; 100 for Donkey Car and mlp; 3 or 5 to fine-tune)",
     [](O o, V v) { o.run.recipe.epochs = v.integer(1); }},
    {"patience", "N", kTrain,
     "stops after N epochs without a gain; 0 never does (0; 5 for Donkey Car; 10 for mlp)",
     [](O o, V v) { o.run.recipe.patience = v.integer(0); }},
    {"min_delta", "D", kTrain,
     "the fall in validation loss that is a gain (0; 0.0005 for Donkey Car)",
     [](O o, V v) { o.run.recipe.min_delta = v.non_negative(); }},
    {"keep_best", "", kTrain,
     "saves the best epoch's weights, not the last one's (on for Donkey Car and mlp)",
     [](O o, V v) { o.run.recipe.keep_best = v.boolean(); }},
    {"save", "FILE", kTraining,
     "the checkpoint to write; for a Donkey Car, FILE.tflite also writes its pilot",
     [](O o, V v) { o.run.checkpoint.save = v.path(); }},
    {"resume", "", kTrain | kSweep, "goes on from the file at --save, or in sweep at --json",
     [](O o, V v) { o.run.checkpoint.resume = v.boolean(); }},
    {"train_dir", "FOLDER", kRunning | kExport, "keeps the checkpoint there, and goes on from it",
     [](O o, V v) { o.tf.train_dir = v.path(); }},
    {"seed", "N", kComputing & ~kScore, "for weights, shuffling, dropout and synthetic data (1234)",
     set_seed},
};

constexpr Flag kOptimizerFlags[] = {
    {"optimizer", "sgd|momentum|rmsprop|adam|adamw", kTraining, "by default the model's own",
     [](O o, V v) { o.run.recipe.optimizer = v.one_of<OptimizerKind>(kOptimizerNames); }},
    {"init_learning_rate", "RATE", kTraining, "by default the model's or the optimizer's own",
     [](O o, V v) { o.run.recipe.learning_rate = v.non_negative(); }},
    {"schedule", "constant|cosine", kTraining,
     "how the rate changes over the run; by default the model's own",
     [](O o, V v) {
       o.run.recipe.cosine =
           v.one_of<size_t>(std::array<std::string_view, 2>{"constant", "cosine"}) == 1;
     }},
    {"warmup", "SHARE", kTraining, "the share of a cosine schedule in which the rate rises (0.1)",
     [](O o, V v) { o.run.recipe.warmup_share = v.fraction(); }},
    {"piecewise_learning_rate_schedule", "R0;E1;R1", kTraining,
     "rate R0, then R1 from epoch E1, and so on",
     [](O o, V v) {
       if (!v.text().empty()) o.run.recipe.piecewise = v.piecewise_schedule();
     }},
    {"weight_decay", "D", kTraining,
     "adds D/2 times the sum of squared parameters to the loss; adamw shrinks them instead",
     set_constant<&Optimizer::weight_decay, kNonNegative>},
    {"gradient_clip", "C", kTraining, "clamps each element of the gradient to -C..C",
     set_constant<&Optimizer::gradient_clip, kNonNegative>},
    {"max_gradient_norm", "N", kTraining,
     "scales all gradients down together if their norm is above N",
     set_constant<&Optimizer::max_gradient_norm, kNonNegative>},
    {"label_smoothing", "S", kTraining,
     "the share of each label that training spreads over all classes",
     [](O o, V v) { o.run.recipe.label_smoothing = v.fraction(); }},
};

constexpr Flag kTimingFlags[] = {
    {"forward_only", "", kBench, "times inference, and reports its latency",
     [](O o, V v) { o.bench.forward_only = v.boolean(); }},
    {"repeats", "N", kBench | kSweep | kGates, "independent runs, which give an interval",
     [](O o, V v) { o.repeats = v.integer(1, 10000); }},
    {"max_seconds", "S", kBench | kGates,
     "ends bench's timed steps early, or a gate that is still undecided (300)",
     [](O o, V v) { o.bench.timing.max_seconds = o.compare.max_seconds = v.non_negative(); }},
    {"num_batches", "N", kBench, "timed steps (100, which 0 means too)",
     [](O o, V v) {
       if (v.integer(0) > 0) o.bench.batches = v.integer(0);
     }},
    {"num_epochs", "E", kBench, "timed steps, as passes over the data set",
     [](O o, V v) { o.bench.epochs = v.positive(); }},
    {"num_warmup_batches", "N", kBench, "untimed steps before them (10)",
     [](O o, V v) { o.bench.timing.warmup_steps = v.integer(0); }},
    {"max_warmup_seconds", "S", kBench, "ends the warm-up early, after at least one step",
     [](O o, V v) { o.bench.timing.max_warmup_seconds = v.non_negative(); }},
    {"display_every", "N", kBench, "steps between lines (10)",
     [](O o, V v) { o.bench.timing.display_every = v.integer(1); }},
    {"eval", "", kBench, "scores the checkpoint in --train_dir, as tf_cnn_benchmarks does",
     [](O o, V v) { o.tf.eval = v.boolean(); }},
    {"print_training_accuracy", "", kBench, "adds top-1 and top-5 columns",
     [](O o, V v) { o.bench.scores_training = v.boolean(); }},
};

constexpr Flag kComparingFlags[] = {
    {"baseline", "FILE", kGates,
     "an earlier result, whose settings are run again and judged against it",
     [](O o, V v) { o.compare.baseline = v.path(); }},
    {"fail_if_slower", "PERCENT", kGates, "exits 1 if B, the later side, is slower by more",
     [](O o, V v) { o.compare.fail_if_slower = percent(v); }},
    {"margin", "PERCENT", kGates, "speeds that differ by less are the same (5)",
     [](O o, V v) { o.compare.margin_percent = percent(v); }},
    {"a", "COMMAND", kCompare, "a shell command that starts enginebench or tf_cnn_benchmarks",
     [](O o, V v) { o.compare.turns.commands[0] = v.text(); }},
    {"b", "COMMAND", kCompare, "the one to judge against it",
     [](O o, V v) { o.compare.turns.commands[1] = v.text(); }},
    {"published", "", kCompare, "shows the published results for A's model",
     [](O o, V v) { o.compare.published = v.boolean(); }},
    {"suite", "isa|cpu_vs_gpu|precision|batch|threads|scaling", kSweep,
     "a ready set of lists, which flags may change",
     [](O o, V v) { o.sweep.suite = v.one_of<Suite>(kSuiteNames); }},
    {"against", "FILE", kDoctor, "explains the difference from another host's doctor --json",
     [](O o, V v) { o.against = v.path(); }},
    {"python", "PATH", kDoctor, "also examines that Python's PyTorch, TensorFlow and JAX",
     [](O o, V v) { o.python = v.path().string(); }},
};

constexpr Flag kDeviceFlags[] = {
    {"device", "auto|cpu|gpu|reference", kComputing, "where to run; gpu never falls back",
     [](O o, V v) { o.run.device.kind = v.one_of<DeviceKind>(kDeviceNames); }},
    {"threads", "N", kComputing, "by default the cores that affinity and container quota allow",
     [](O o, V v) { o.run.device.threads = static_cast<int>(v.integer(1, kMostThreads)); }},
    {"isa", "auto|generic|sse41|avx|avx2|avx512|avx512_bf16|amx|neon|vsx", kComputing,
     "the highest instruction set for all CPU kernels, oneDNN's included", set_isa},
    {"pin_threads", "auto|on|off", kRunning | kScore | only(Command::verify),
     "keeps each thread on one core; auto does if the host is idle and the threads fill it",
     [](O o, V v) { o.run.device.pin_threads = v.one_of<PinThreads>(kPinThreadsNames); }},
    {"conv_kernels", "auto|direct|onednn|winograd", kComputing,
     "who runs the CPU's convolutions; auto chooses by shape",
     [](O o, V v) { o.run.device.conv_kernels = v.one_of<ConvKernels>(kConvKernelNames); }},
    {"winograd", "", kComputing,
     "on by default; --nowinograd keeps to convolutions that round less",
     [](O o, V v) { o.run.device.winograd = o.run.device.gpu.winograd = v.boolean(); }},
    {"memory_limit", "SIZE", kComputing, "the most that the process may hold, such as 512M",
     [](O o, V v) { o.run.memory_limit = v.bytes(); }},
    {"gpu_indices", "I,J,...", kComputing, "which of the visible GPUs to use (from 0 on)",
     set_gpu_indices},
    {"cuda_graph", "", kComputing, "on by default; --nocuda_graph launches operation by operation",
     [](O o, V v) { o.run.device.gpu.cuda_graph = v.boolean(); }},
    {"plan_cache", "FOLDER|off", kComputing,
     "where a GPU's timed choices are kept (~/.cache/enginebench/plans)", set_plan_cache},
    {"deterministic", "", kComputing,
     "makes a GPU repeat its results bit for bit, as the CPU always does",
     [](O o, V v) { o.run.device.gpu.deterministic = v.boolean(); }},
    {"dry_run", "", kTraining,
     "gives a step's memory, bytes and launches without running it; needs no card",
     [](O o, V v) { o.run.device.only_plans = v.boolean(); }},
    {"gpu_memory", "SIZE", kTraining, "with --dry_run, plans for a card that has that much free",
     [](O o, V v) { o.run.device.planned_gpu_bytes = v.bytes(); }},
};

constexpr Flag kPrecisionFlags[] = {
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
    {"fp16_loss_scale", "S", kTraining,
     "multiplies the loss in a 16-bit type (128 in fp16, 1 in bf16)", set_loss_scale},
    {"fp16_enable_auto_loss_scale", "", kTraining,
     "skips a step whose gradients overflow, and halves the scale",
     [](O o, V v) { o.run.recipe.dynamic_loss_scale = v.boolean(); }},
    {"fp16_inc_loss_scale_every_n", "N", kTraining, "clean steps before that scale doubles (1000)",
     [](O o, V v) { o.run.recipe.loss_scale_interval = v.integer(0, 1 << 24); }},
};

constexpr Flag kReplicasFlags[] = {
    {"num_gpus", "N", kTraining,
     "replicas, each with a batch of its own; on the CPU, groups of cores",
     [](O o, V v) { o.run.replicas.count = static_cast<int>(v.integer(1, kMostReplicas)); }},
    {"variable_update", "parameter_server|replicated|independent|horovod", kTraining,
     "how replicas exchange gradients; horovod is for mpirun", set_variable_update},
    {"local_parameter_device", "gpu|cpu", kTraining, "where the parameter servers of GPUs are",
     [](O o, V v) {
       o.run.replicas.parameters_on_host =
           v.one_of<size_t>(std::array<std::string_view, 2>{"gpu", "cpu"}) == 1;
     }},
    {"gradient_repacking", "N", kTraining,
     "the most buckets that gradients travel in; 0 chooses by size",
     [](O o, V v) { o.run.replicas.gradient_buckets = v.integer(0, INT32_MAX); }},
    {"replica_timeout", "S", kTraining,
     "ends the job if a rank keeps the others waiting that long (120)",
     [](O o, V v) { o.run.replicas.timeout_seconds = v.positive(); }},
};

constexpr Flag kOutputFlags[] = {
    {"output", "FILE", only(Command::predict) | kExport | kReport,
     "what predict (.csv, .npy or .npz), export (.onnx, .tflite or a folder) or report (.html) "
     "writes",
     [](O o, V v) { o.output = v.path(); }},
    {"top", "K", only(Command::predict),
     "shows the K likeliest classes of each example, as a table",
     [](O o, V v) { o.top = v.integer(1, 1000); }},
    {"format", "table|csv|markdown|json", kSweep | kGates, "of what is printed",
     [](O o, V v) { o.format = v.one_of<TableFormat>(kTableFormatNames); }},
    {"json", "FILE", kAll, "writes the result as JSON; - is stdout",
     [](O o, V v) { o.json = v.path(); }},
    {"label", "TEXT", kAll, "names the result, such as after its host or commit", set_label},
    {"profile", "", kRunning, "shows time, GFLOP/s and kernel for each operation",
     [](O o, V v) { o.run.profile = v.boolean(); }},
    {"trace", "FILE", kRunning, "writes one step's timeline, for Perfetto",
     [](O o, V v) {
       o.trace = v.path();
       o.run.trace = true;
     }},
};

constexpr Flag kGeneralFlags[] = {
    {"flagfile", "FILE", kAll, "reads more flags, one on each line", handled_by_parser},
    {"undefok", "A,B", kAll, "lets these unknown flags pass", handled_by_parser},
    {"help", "", kAll, "shows the commands, or the main flags of one",
     [](O o, V v) { o.help = v.boolean(); }},
    {"h", "", kAll, "", [](O o, V v) { o.help = v.boolean(); }},
    {"helpfull", "", kAll, "describes every flag",
     [](O o, V v) { o.help = o.help_in_full = v.boolean(); }},
    {"help_tf_flags", "", kAll, "says what becomes of each flag of tf_cnn_benchmarks",
     [](O o, V v) { o.help_tf_flags = v.boolean(); }},
    {"version", "", kAll, "shows the version", [](O o, V v) { o.version = v.boolean(); }},
};

// The other flags of tf_cnn_benchmarks that work; tf_flags.cpp describes them.
constexpr Flag kWorkingTfFlags[] = {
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
    {"tf_random_seed", "X", kComputing & ~kScore, "", set_seed},
    {"num_intra_threads", "X", kComputing, "", set_intra_threads},
    {"data_format", "X", kRunning, "", set_data_format},
    {"data_name", "X", kRunning, "", check_data_name},
    {"eval_batch_size", "X", kBench, "",
     [](O o, V v) {
       if (v.integer(0) > 0) o.tf.eval_batch_size = v.integer(0);
     }},
    {"num_eval_batches", "X", kBench, "", [](O o, V v) { o.tf.num_eval_batches = v.integer(1); }},
    {"num_eval_epochs", "X", kBench, "", [](O o, V v) { o.tf.num_eval_epochs = v.positive(); }},
};

constexpr FlagGroup kGroups[] = {
    {"Model", kModelFlags},         {"Data", kDataFlags},           {"Donkey Car", kDonkeyCarFlags},
    {"Training", kTrainingFlags},   {"Optimizer", kOptimizerFlags}, {"Timing", kTimingFlags},
    {"Comparing", kComparingFlags}, {"Device", kDeviceFlags},       {"Precision", kPrecisionFlags},
    {"Replicas", kReplicasFlags},   {"Output", kOutputFlags},       {"General", kGeneralFlags},
    {"", kWorkingTfFlags}};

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

std::span<const FlagGroup> flag_groups() { return kGroups; }

std::span<const Flag> all_flags() {
  static const std::vector<Flag> flags = [] {
    std::vector<Flag> all;
    for (const FlagGroup& group : kGroups)
      all.insert(all.end(), group.flags.begin(), group.flags.end());
    return all;
  }();
  return flags;
}

const Flag* find_flag(std::string_view name) {
  const std::span<const Flag> flags = all_flags();
  const auto flag = std::ranges::find(flags, name, &Flag::name);
  return flag == flags.end() ? nullptr : &*flag;
}

}  // namespace enginebench::cli
