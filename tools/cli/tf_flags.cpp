#include "tools/cli/tf_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace enginebench::cli {
namespace {

using enum TfFlag::Support;
using enum TfFlag::Type;

constexpr std::string_view kOwnExchange =
    "Gradients travel in fp32 buckets, by the routes that NCCL or MPI choose";
constexpr std::string_view kCompiled = "Every step is compiled and fused already";
constexpr std::string_view kThreads = "It tunes TensorFlow's threads; --threads sets ours";
constexpr std::string_view kPlanned = "Memory is planned before the run";
constexpr std::string_view kPipeline = "It tunes TensorFlow's input pipeline";
constexpr std::string_view kOnlyWithRefused = "It only modifies a flag that is refused";
constexpr std::string_view kUseEval =
    "The train command validates after each epoch, and eval scores a --checkpoint";
constexpr std::string_view kUseSave =
    "There is one checkpoint, which bench writes at its end and train after each epoch";
constexpr std::string_view kNoImages = "Only the default preprocessing is implemented";
constexpr std::string_view kOneProcess = "This version runs in one process";
constexpr std::string_view kUseProfile =
    "There is no TensorFlow graph; --profile times each operation";
constexpr std::string_view kUseJson = "Results are recorded with --json";
constexpr std::string_view kNoMlPerf = "MLPerf's rules are not implemented";
constexpr std::string_view kNeverStale = "Stale gradients are never applied";

constexpr TfFlag kTfFlags[] = {
    {"model", text, "trivial", works, "The default here is mnist_mlp"},
    {"batch_size", number, "0", works,
     "0 is an error here: leave the flag out for the model's own batch"},
    {"num_gpus", number, "1", works, "Each replica is a process, on the CPU too"},
    {"num_batches", number, "", works, ""},
    {"num_epochs", number, "", works, ""},
    {"num_warmup_batches", number, "", works, ""},
    {"display_every", number, "10", works, ""},
    {"display_perf_ewma", number, "", works, ""},
    {"device", text, "gpu", works, "The default here is auto; gpu exits 3 if no GPU is usable"},
    {"data_format", text, "NCHW", works, "Shown in the header; the backend picks its own layout"},
    {"forward_only", boolean, "false", works, ""},
    {"print_training_accuracy", boolean, "false", works, ""},
    {"data_dir", text, "", works, "TFRecord shards, and every other form of data"},
    {"data_name", text, "", works, "Only imagenet"},
    {"distortions", boolean, "false", works, "No effect on synthetic data"},
    {"optimizer", text, "sgd", works, ""},
    {"momentum", number, "0.9", works, ""},
    {"rmsprop_decay", number, "0.9", works, ""},
    {"rmsprop_momentum", number, "0.9", works, ""},
    {"rmsprop_epsilon", number, "1.0", works, ""},
    {"adam_beta1", number, "0.9", works, ""},
    {"adam_beta2", number, "0.999", works, ""},
    {"adam_epsilon", number, "1e-08", works, ""},
    {"gradient_clip", number, "", works, ""},
    {"weight_decay", number, "0.00004", works, ""},
    {"loss_type_to_report", text, "total_loss", works, ""},
    {"init_learning_rate", number, "", works, ""},
    {"piecewise_learning_rate_schedule", text, "", works, ""},
    {"num_epochs_per_decay", number, "0", works, ""},
    {"learning_rate_decay_factor", number, "0", works, ""},
    {"minimum_learning_rate", number, "0", works, ""},
    {"num_learning_rate_warmup_epochs", number, "0", works, ""},
    {"resnet_base_lr", number, "", works, ""},
    {"tf_random_seed", number, "1234", works, "Means --seed"},
    {"num_intra_threads", number, "", works, "Means --threads; 0 is the default"},
    {"use_fp16", boolean, "false", works, "Means --precision=fp16, which exits 3 on the CPU"},
    {"variable_update", text, "parameter_server", works,
     "parameter_server, replicated, independent or horovod; gradients are averaged in every mode"},
    {"local_parameter_device", text, "gpu", works, "For parameter_server on GPUs"},
    {"all_reduce_spec", text, "", no_effect, kOwnExchange},
    {"gradient_repacking", number, "0", works, "The most buckets, in every mode"},
    {"hierarchical_copy", boolean, "false", no_effect, kOwnExchange},
    {"gpu_indices", text, "", works, "One index for each replica"},
    {"network_topology", text, "dgx1", no_effect, kOwnExchange},
    {"agg_small_grads_max_bytes", number, "0", no_effect, kOwnExchange},
    {"agg_small_grads_max_group", number, "10", no_effect, kOwnExchange},
    {"allreduce_merge_scope", number, "1", no_effect, kOwnExchange},
    {"server_protocol", text, "grpc", no_effect, kOwnExchange},
    {"horovod_device", text, "", no_effect, kOwnExchange},
    {"compact_gradient_transfer", boolean, "true", no_effect, kOwnExchange},
    {"cross_replica_sync", boolean, "true", no_effect, kOwnExchange},
    {"xla", boolean, "false", no_effect, kCompiled},
    {"xla_compile", boolean, "false", no_effect, kCompiled},
    {"autotune_threshold", number, "", no_effect, kCompiled},
    {"winograd_nonfused", boolean, "true", no_effect, kCompiled},
    {"batchnorm_persistent", boolean, "true", no_effect, kCompiled},
    {"enable_optimizations", boolean, "true", no_effect, kCompiled},
    {"rewriter_config", text, "", no_effect, kCompiled},
    {"single_l2_loss_op", boolean, "false", no_effect, kCompiled},
    {"use_resource_vars", boolean, "false", no_effect, kCompiled},
    {"compute_lr_on_cpu", boolean, "false", no_effect, kCompiled},
    {"sparse_to_dense_grads", boolean, "false", no_effect, kCompiled},
    {"trt_max_workspace_size_bytes", number, "4294967296", no_effect, kCompiled},
    {"freeze_when_forward_only", boolean, "false", no_effect, kCompiled},
    {"num_inter_threads", number, "0", no_effect, kThreads},
    {"mkl", boolean, "false", no_effect, kThreads},
    {"kmp_blocktime", number, "0", no_effect, kThreads},
    {"kmp_affinity", text, "granularity=fine,verbose,compact,1,0", no_effect, kThreads},
    {"kmp_settings", number, "1", no_effect, kThreads},
    {"gpu_thread_mode", text, "gpu_private", no_effect, kThreads},
    {"per_gpu_thread_count", number, "0", no_effect, kThreads},
    {"use_numa_affinity", boolean, "false", no_effect, kThreads},
    {"sync_on_finish", boolean, "false", no_effect, kThreads},
    {"use_python32_barrier", boolean, "false", no_effect, kThreads},
    {"allow_growth", boolean, "", no_effect, kPlanned},
    {"gpu_memory_frac_for_testing", number, "0", no_effect, kPlanned},
    {"use_unified_memory", boolean, "", no_effect, kPlanned},
    {"timestamped_allocator", boolean, "false", no_effect, kPlanned},
    {"gpu_kt_max_interval", number, "0", no_effect, kPlanned},
    {"gpu_kt_max_bytes", number, "0", no_effect, kPlanned},
    {"gpu_kt_max_pending", number, "0", no_effect, kPlanned},
    {"force_gpu_compatible", boolean, "false", no_effect, kPlanned},
    {"batch_group_size", number, "1", no_effect, kPipeline},
    {"use_datasets", boolean, "true", no_effect, kPipeline},
    {"datasets_use_prefetch", boolean, "true", no_effect, kPipeline},
    {"datasets_prefetch_buffer_size", number, "1", no_effect, kPipeline},
    {"datasets_num_private_threads", number, "", no_effect, kPipeline},
    {"datasets_use_caching", boolean, "false", no_effect, kPipeline},
    {"datasets_parallel_interleave_cycle_length", number, "", no_effect, kPipeline},
    {"datasets_sloppy_parallel_interleave", boolean, "false", no_effect, kPipeline},
    {"datasets_parallel_interleave_prefetch", number, "", no_effect, kPipeline},
    {"multi_device_iterator_max_buffer_size", number, "1", no_effect, kPipeline},
    {"fuse_decode_and_crop", boolean, "true", no_effect, kPipeline},
    {"use_chrome_trace_format", boolean, "true", no_effect, kOnlyWithRefused},
    {"eval_dir", text, "/tmp/tf_cnn_benchmarks/eval", no_effect, kOnlyWithRefused},
    {"collect_eval_results_async", boolean, "false", no_effect, kOnlyWithRefused},
    {"fp16_loss_scale", number, "", works, "Also in bf16, where the default is 1"},
    {"fp16_enable_auto_loss_scale", boolean, "false", works, ""},
    {"fp16_vars", boolean, "false", refused, "The master weights are always fp32"},
    {"fp16_inc_loss_scale_every_n", number, "1000", works, ""},
    {"eval", boolean, "false", works, "Scores the checkpoint once"},
    {"eval_interval_secs", number, "0", refused, kUseEval},
    {"eval_batch_size", number, "0", works, ""},
    {"num_eval_batches", number, "", works, ""},
    {"num_eval_epochs", number, "", works, ""},
    {"eval_during_training_every_n_steps", number, "", refused, kUseEval},
    {"eval_during_training_every_n_epochs", number, "", refused, kUseEval},
    {"eval_during_training_at_specified_steps", text, "", refused, kUseEval},
    {"eval_during_training_at_specified_epochs", text, "", refused, kUseEval},
    {"stop_at_top_1_accuracy", number, "", refused, kUseEval},
    {"train_dir", text, "", works, "The folder holds checkpoint.safetensors"},
    {"save_model_secs", number, "0", refused, kUseSave},
    {"save_model_steps", number, "", refused, kUseSave},
    {"max_ckpts_to_keep", number, "5", refused, kUseSave},
    {"resize_method", text, "bilinear", refused, kNoImages},
    {"input_preprocessor", text, "default", refused, kNoImages},
    {"distort_color_in_yiq", boolean, "true", refused, kNoImages},
    {"datasets_repeat_cached_sample", boolean, "false", refused, kNoImages},
    {"job_name", text, "", refused, kOneProcess},
    {"ps_hosts", text, "", refused, kOneProcess},
    {"worker_hosts", text, "", refused, kOneProcess},
    {"task_index", number, "0", refused, kOneProcess},
    {"controller_host", text, "", refused, kOneProcess},
    {"trace_file", text, "", refused, kUseProfile},
    {"tfprof_file", text, "", refused, kUseProfile},
    {"graph_file", text, "", refused, kUseProfile},
    {"partitioned_graph_file_prefix", text, "", refused, kUseProfile},
    {"debugger", text, "", refused, kUseProfile},
    {"summary_verbosity", number, "0", refused, kUseJson},
    {"save_summaries_steps", number, "0", refused, kUseJson},
    {"benchmark_log_dir", text, "", refused, kUseJson},
    {"benchmark_test_id", text, "", refused, kUseJson},
    {"ml_perf", boolean, "false", refused, kNoMlPerf},
    {"ml_perf_compliance_logging", boolean, "false", refused, kNoMlPerf},
    {"variable_consistency", text, "strong", refused, kNeverStale},
    {"staged_vars", boolean, "false", refused, kNeverStale},
    {"use_tf_layers", boolean, "true", refused,
     "Turning it off makes every average pool a max pool, which is another model"},
    {"trt_mode", text, "", refused, "There is no TensorRT; --forward_only times inference"},
    {"backbone_model_path", text, "", refused,
     "No model here has a backbone; --init_from starts from a file's weights"},
};

struct RemovedFlag {
  std::string_view name;
  std::string_view advice;
};

constexpr RemovedFlag kRemovedFlags[] = {
    {"learning_rate", "use --init_learning_rate"},
    {"use_nccl",
     "use --variable_update=replicated --all_reduce_spec=nccl, or leave it out if it was false"},
    {"flush_stdout", "leave it out, as every line is flushed"},
    {"cache_data", "use --datasets_use_caching, or leave it out, as data is held in memory"},
    {"enable_layout_optimizer", "leave it out, as the backend picks its own layout"},
    {"result_storage", "use --json"},
    {"use_multi_device_iterator", "leave it out, as it only tuned TensorFlow's input pipeline"},
};

}  // namespace

std::span<const TfFlag> tf_flags() { return kTfFlags; }

const TfFlag* find_tf_flag(std::string_view name) {
  const auto* flag = std::ranges::find(kTfFlags, name, &TfFlag::name);
  return flag == std::end(kTfFlags) ? nullptr : flag;
}

std::string_view advice_on_removed_flag(std::string_view name) {
  const auto* flag = std::ranges::find(kRemovedFlags, name, &RemovedFlag::name);
  return flag == std::end(kRemovedFlags) ? "" : flag->advice;
}

std::string tf_flags_page() {
  constexpr std::array kSupportNames = {"works", "no effect", "refused"};
  std::string page = fmt::format(
      "# The {} flags of tf_cnn_benchmarks\n\n"
      "`enginebench --help_tf_flags` prints this page. A flag with no effect is named once on "
      "stderr.\n"
      "A refused one exits 2, unless it is given its default.\n\n"
      "| Flag | Its default | Here | Notes |\n| --- | --- | --- | --- |\n",
      std::size(kTfFlags));
  for (const TfFlag& flag : kTfFlags) {
    page += fmt::format("| `{}` | {} | {} | {} |\n", flag.name, flag.default_value,
                        kSupportNames[static_cast<size_t>(flag.support)], flag.reason);
  }
  page +=
      "\n## Flags that it removed\n\nOld posts still use these. Each exits 2.\n\n"
      "| Flag | Instead |\n| --- | --- |\n";
  for (const RemovedFlag& flag : kRemovedFlags) {
    page += fmt::format("| `{}` | {} |\n", flag.name, flag.advice);
  }
  return page;
}

}  // namespace enginebench::cli
