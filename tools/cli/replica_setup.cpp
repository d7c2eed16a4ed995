#include "tools/cli/replica_setup.h"

#include <set>

#include "runtime/replicas/launch.h"
#include "runtime/replicas/placement.h"

namespace enginebench::cli {
namespace {

// The flags that every rank must have alike. What files hold is compared once they are read.
std::map<std::string, std::string> shared_settings(const Options& options) {
  const std::set<std::string> own = {
      "threads", "num_intra_threads", "gpu_indices", "memory_limit", "json", "profile", "data_dir",
      "tub",     "init_from",         "save",        "train_dir"};
  std::map<std::string, std::string> settings = {
      {"the command", std::string(name_of(options.command))}, {"the version", ENGINEBENCH_VERSION}};
  for (const Setting& setting : options.settings) {
    if (!own.contains(setting.name)) settings["--" + setting.name] = setting.value;
  }
  if (options.save) settings["--save"] = "a file";
  return settings;
}

int gpu_of(const Placement& place, const Options& options) {
  const std::vector<int>& listed = options.gpu_indices;
  if (listed.empty()) return place.local_rank;
  if (listed.size() == 1) return listed[0];  // each rank of MPI may name, or see, only its own
  if (place.local_rank < std::ssize(listed)) return listed[place.local_rank];
  throw bad_input("--gpu_indices names {} GPUs for the {} ranks of this host; give one for each",
                  listed.size(), place.local_size);
}

}  // namespace

std::unique_ptr<Group> start_replicas(const Options& options, Console& console) {
  if (options.variable_update == VariableUpdate::horovod) {
    std::unique_ptr<Group> group = join_mpi_group(options.replica_timeout);
    if (group->size() > 1) return group;
    group->leave();
    console.note("--variable_update=horovod has one rank; mpirun -np N starts more");
    return nullptr;
  }
  const std::optional<MpiRank> launch = launched_by_mpi();
  if (launch && launch->size > 1 && launch->rank == 0) {
    console.note(
        fmt::format("warning: mpirun has started {} copies, and each runs on its own; bench and "
                    "train work together with --variable_update=horovod",
                    launch->size));
  }
  return options.num_gpus > 1 ? fork_group(options.num_gpus, options.replica_timeout) : nullptr;
}

void settle_rank(Group& group, Options& options, Console& console) {
  options.group = &group;
  Replicas(&group).require_same(shared_settings(options), "start all ranks with the same flags");
  const Placement place = take_place(group);
  if (group.rank() > 0) {
    console.mute();
    options.json.reset();
  }
  if (place.idle_cores > 0 && options.variable_update == VariableUpdate::horovod)
    console.note(
        fmt::format("the ranks are bound so that {} of this host's cores stay idle; mpirun "
                    "--bind-to none frees them",
                    place.idle_cores));
  if (place.shares_a_core)
    console.note("this host has fewer cores than replicas, so they take turns");

  options.device.cores = place.cores;
  options.device.default_gpu = gpu_of(place, options);
  options.device.gpu.index = options.device.default_gpu;
  options.device.gpu.group = &group;
  options.memory_share = place.free_bytes;
  if (options.memory_limit) *options.memory_limit /= options.num_gpus;
  if (options.variable_update == VariableUpdate::parameter_server && options.parameters_on_host)
    options.device.serve_parameters_on_host();
}

void require_same_device(const Device& device, const Options& options) {
  const Replicas replicas(options.group);
  const DeviceInfo info = device.backend->describe();
  if (replicas.sum(info.gpu ? 1 : 0) > 0 && !device.why_no_gpu.empty())
    throw unavailable("other ranks have a GPU, and this one has none: {}. Use fewer replicas",
                      device.why_no_gpu);
  replicas.wait_for_all();  // so that the rank without a GPU is the one to speak
  // The layout of the weights, and the bits of an update, depend on the instruction set.
  replicas.require_same({{"--isa", info.isa}}, "give all ranks the lowest with --isa");
}

Replication replication_of(const Options& options) {
  using enum Replication::Mode;
  if (options.group == nullptr) return {};
  const VariableUpdate update = options.variable_update;
  const bool exchanges = update != VariableUpdate::independent && !options.forward_only;
  return {!exchanges                                   ? independent
          : update == VariableUpdate::parameter_server ? parameter_server
                                                       : all_reduce,
          options.group->rank(), options.group->size(), options.gradient_buckets};
}

}  // namespace enginebench::cli
