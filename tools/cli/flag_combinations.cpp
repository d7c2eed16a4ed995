#include "core/error.h"
#include "tools/cli/flags.h"

namespace enginebench::cli {
namespace {

void settle_eval(Options& options) {
  if (!options.tf.eval) {
    if (options.tf.eval_batch_size) options.tf.without_effect.emplace_back("eval_batch_size");
    if (options.tf.num_eval_batches) options.tf.without_effect.emplace_back("num_eval_batches");
    if (options.tf.num_eval_epochs) options.tf.without_effect.emplace_back("num_eval_epochs");
    return;
  }
  if (options.bench.forward_only)
    throw bad_input("--eval and --forward_only exclude each other; give only one");
  if (!options.tf.train_dir && !options.run.checkpoint.weights && !options.run.model.folder &&
      !options.run.model.onnx)
    throw bad_input("--eval needs the --train_dir of an earlier run, or --init_from=FILE");
  if (options.run.checkpoint.save) throw bad_input("--eval trains nothing; leave out --save");
  options.bench.forward_only = options.bench.timing.scores_every_step = true;
  if (options.tf.eval_batch_size) options.run.recipe.batch_size = options.tf.eval_batch_size;
  if (options.tf.num_eval_batches || options.tf.num_eval_epochs) {
    options.bench.batches = options.tf.num_eval_batches;
    options.bench.epochs = options.tf.num_eval_epochs;
  }
}

void check_bench_of_checkpoint(const Options& options) {
  if (!options.bench.forward_only)
    throw bad_input(
        "bench runs a --checkpoint only with --forward_only; to train from its weights, use "
        "--init_from");
  if (options.was_given("init_from"))
    throw bad_input("--checkpoint and --init_from both name the weights; give only one");
  if (options.run.checkpoint.save) throw bad_input("a --checkpoint is only run; leave out --save");
}

void settle_train_dir(Options& options) {
  const std::filesystem::path checkpoint = *options.tf.train_dir / "checkpoint.safetensors";
  if (options.command == Command::train ||
      (options.command == Command::bench && !options.bench.forward_only)) {
    if (options.run.checkpoint.save)
      throw bad_input("--train_dir and --save both name the checkpoint; give only one");
    options.run.checkpoint.save = checkpoint;
    options.run.checkpoint.resume = options.run.checkpoint.may_be_absent = true;
  } else {
    if (options.run.checkpoint.weights)
      throw bad_input(
          "--train_dir names the weights already; leave out --checkpoint or --init_from");
    options.run.checkpoint.weights = checkpoint;
  }
}

void settle_replicas(Options& options) {
  const bool uses_mpi = options.run.replicas.update == VariableUpdate::horovod;
  if (uses_mpi && options.run.replicas.count > 1)
    throw bad_input(
        "horovod has one replica in each process; leave out --num_gpus, and use mpirun -np {}",
        options.run.replicas.count);
  const auto listed = std::ssize(options.run.replicas.gpu_indices);
  if (!uses_mpi && listed > 0 && listed != options.run.replicas.count)
    throw bad_input(
        "--gpu_indices names {} GPUs for {} replicas; give one index for each of --num_gpus",
        listed, options.run.replicas.count);
  const bool has_servers = options.run.replicas.count > 1 &&
                           options.run.replicas.update == VariableUpdate::parameter_server;
  if (options.run.replicas.parameters_on_host && !has_servers)
    options.tf.without_effect.emplace_back("local_parameter_device");
  if (options.run.replicas.parameters_on_host && has_servers &&
      options.run.recipe.dynamic_loss_scale == true && is_16_bit(options.run.device.precision))
    throw bad_input(
        "a dynamic loss scale is decided on the GPUs; use --local_parameter_device=gpu, or a fixed "
        "--fp16_loss_scale");
}

void settle_dry_run(RunOptions& run) {
  DeviceOptions& device = run.device;
  if (device.only_plans && (run.profile || run.trace))
    throw bad_input("--{} times a step, and --dry_run runs none; give only one",
                    run.profile ? "profile" : "trace");
  if (!device.planned_gpu_bytes) return;
  if (!device.only_plans)
    throw bad_input("--gpu_memory describes a card that is not there; add --dry_run");
  if (device.kind != DeviceKind::automatic && device.kind != DeviceKind::gpu)
    throw bad_input("--gpu_memory plans for a GPU; leave out --device, or use --memory_limit");
  device.kind = DeviceKind::gpu;
}

void check_compare(const Options& options) {
  const auto& [a, b] = options.compare.turns.commands;
  const bool has_commands = !a.empty() || !b.empty();
  if (options.compare.baseline) {
    if (has_commands || !options.files.empty() || options.compare.published)
      throw bad_input(
          "--baseline is A, and its settings are run again as B; leave out other files and "
          "commands");
    return;
  }
  if (options.compare.published) {
    if (options.files.size() != 1 || has_commands || options.compare.fail_if_slower)
      throw bad_input("--published goes with one result alone, as in compare A.json --published");
  } else if (has_commands ? a.empty() || b.empty() || !options.files.empty()
                          : options.files.size() != 2) {
    throw bad_input(
        "compare takes two files, or two commands: compare A.json B.json, or compare --a=COMMAND "
        "--b=COMMAND -- FLAGS. With --baseline=FILE it takes one");
  }
  if (!has_commands && (options.repeats || !options.compare.turns.flags.empty()))
    throw bad_input(
        "--repeats and flags after -- are for --a and --b; files get their repeats from bench or "
        "sweep "
        "--repeats=N");
}

void check_gate(const Options& options) {
  const CompareOptions& gate = options.compare;
  if (gate.max_seconds && (!gate.fail_if_slower || !options.files.empty()))
    throw bad_input(
        "here --max_seconds limits the runs that decide --fail_if_slower; leave it out, or give "
        "bench's after --");
  if (gate.fail_if_slower && options.repeats == 1 && !gate.max_seconds)
    throw bad_input("--fail_if_slower cannot judge a single run; give --repeats=2 or more");
}

void check_score(const Options& options) {
  if (options.compare.fail_if_slower && !options.compare.baseline)
    throw bad_input("--fail_if_slower needs a --baseline=FILE, such as one from score --json=FILE");
  if (options.run.device.kind == DeviceKind::reference)
    throw bad_input("score times hardware; use --device=auto, cpu or gpu");
  if (options.format == TableFormat::csv)
    throw bad_input("a score is several tables; use --format=table, markdown or json");
}

// These start runs of their own.
void check_bench_series(const Options& options) {
  const char* flag = options.repeats ? "--repeats" : "--batch_size=auto";
  if (options.command != Command::bench)
    throw bad_input("--batch_size=auto is for bench, which finds the fastest; give {} a number",
                    name_of(options.command));
  if (options.run.device.only_plans)
    throw bad_input("{} times runs, and --dry_run runs none; give only one", flag);
  if (options.run.replicas.update == VariableUpdate::horovod)
    throw bad_input("{} cannot start runs under mpirun; leave it out", flag);
  if (options.repeats && (options.run.checkpoint.save || options.trace))
    throw bad_input("each of the --repeats would overwrite --{}; give only one",
                    options.trace ? "trace" : "save");
}

}  // namespace

void settle_combinations(Options& options) {
  if (options.help || options.help_tf_flags || options.version) return;
  ModelChoice& model = options.run.model;
  model.awaits_data = !options.data.empty() && options.command != Command::doctor;
  if (options.was_given("type") && options.was_given("model"))
    throw bad_input("--type and --model both name the network; give only one");
  if (model.onnx && (model.name || model.folder))
    throw bad_input("{} holds a model of its own; leave out {}", model.onnx->string(),
                    model.name ? "--model=" + *model.name : model.folder->string());
  if (model.name && model.folder)
    throw bad_input("{} holds a model of its own; leave out --model={}", model.folder->string(),
                    *model.name);
  if (model.classes_from_data && options.command == Command::bench && options.data.empty())
    throw bad_input("--num_classes=auto counts the classes of a --data_dir; give one, or a number");
  settle_eval(options);
  if (options.command == Command::bench && options.runs_checkpoint)
    check_bench_of_checkpoint(options);
  if (options.run.device.conv_kernels == ConvKernels::winograd && !options.run.device.winograd)
    throw bad_input("--conv_kernels=winograd contradicts --nowinograd; give one of them");
  settle_replicas(options);
  if (options.tf.train_dir) settle_train_dir(options);
  if (options.bench.batches && options.bench.epochs) {
    throw bad_input("--num_batches and --num_epochs both set the number of steps; give only one");
  }
  if (options.command == Command::compare) check_compare(options);
  if (options.command == Command::score) check_score(options);
  if (options.command == Command::compare || options.command == Command::score) check_gate(options);
  if (options.finds_batch || (options.command == Command::bench && options.repeats))
    check_bench_series(options);
  if (options.command == Command::report) {
    if (options.files.empty())
      throw bad_input("report needs results, as in report A.json B.json --output=report.html");
    if (!options.output) options.output = "report.html";
  }
  if (options.command == Command::sweep) {
    if (std::ranges::count(options.sweep.bench_settings, "dry_run", &Setting::name) > 0)
      throw bad_input("sweep compares rates, and --dry_run measures none; give that to bench");
    if (options.run.checkpoint.resume && options.json.value_or("-") == "-")
      throw bad_input("--resume needs --json=FILE, the results to go on from");
    return;
  }
  if (options.run.checkpoint.resume && !options.run.checkpoint.save)
    throw bad_input("--resume needs --save=FILE, the checkpoint to go on from");
  settle_dry_run(options.run);
  const RecipeOptions& wanted = options.run.recipe;
  if ((wanted.brightness == true || wanted.blur == true) && options.data.empty())
    throw bad_input("--augmentations need a --tub; synthetic data has none");
  if ((wanted.random_crop == true || wanted.mirror == true) && options.data.empty())
    throw bad_input("--augmentations need photos in a --data_dir; synthetic data has none");
}

}  // namespace enginebench::cli
