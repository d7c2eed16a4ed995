#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/graph/cost.h"
#include "core/graph/example_table.h"
#include "core/graph/graph.h"
#include "core/graph/op_traits.h"
#include "core/precision.h"

// What a device offers. Only graphs, and host data in the order of its shape, cross it.
namespace enginebench {

class Group;

struct GpuInfo {
  int index = 0;
  std::string name;
  std::string compute_capability;
  int64_t memory_bytes = 0;
  int64_t usable_bytes = 0;  // what is free, less a reserve for the libraries
  std::map<std::string, std::string> libraries;
  std::string pci_address;
};

struct DeviceInfo {
  std::string device;  // as --device spells it
  std::string isa;     // the instruction set of the host's kernels
  int threads = 1;
  Precision precision = Precision::fp32;
  std::optional<GpuInfo> gpu = {};
};

// What changes from one replay of a step to the next, apart from the data.
struct StepInputs {
  float learning_rate = 0;
  int64_t step = 0;
  uint64_t seed = 0;
  int64_t first_example = 0;  // where this replica's examples start in the global batch
  Group* group = nullptr;     // without one, an exchange changes nothing
  // If above 0, what a loss over tokens divides by: the labels of the whole batch that count.
  int64_t counted_labels = 0;
};

// Applies an optimizer to tensors in the host's memory, which may be in any one order.
using HostUpdate = std::function<void(const Optimizer& optimizer, const StepInputs& step,
                                      std::span<const float> gradient, float* weights,
                                      std::array<float*, 2> slots)>;

// In the memory of the GPU, if there is one, but for `staging`.
struct MemoryNeed {
  int64_t state = 0;       // the graph's variables
  int64_t workspace = 0;   // shared by all executables of a state
  int64_t executable = 0;  // inputs, outputs and tables of this executable alone
  int64_t staging = 0;     // host memory through which it reaches a GPU
};

// What some work reads and writes, as if nothing stayed in a cache, and how often it is handed to
// the device: in kernels and library calls on a GPU, and in stages of tasks on a CPU.
struct Traffic {
  Traffic& operator+=(const Traffic& other) {
    bytes += other.bytes;
    launches += other.launches;
    return *this;
  }
  auto operator<=>(const Traffic&) const = default;

  int64_t bytes = 0;
  int64_t launches = 0;
};

struct StepTraffic {
  Traffic planned;
  // On a GPU, the card may lack the libraries' fused plans, or find them slower.
  std::optional<Traffic> without_fused_plans = {};
};

struct OpTiming {
  std::string layer;
  std::string op;
  std::string kernel;
  int64_t flops = 0;
  int64_t bytes = 0;   // of its inputs and outputs
  double seconds = 0;  // the mean over the runs since profiling began
};

// For a node that has yet to be timed.
inline OpTiming timing_of(const Graph& graph, const Node& node, std::string kernel) {
  return {node.name, describe(node.op), std::move(kernel), 2 * multiply_accumulates(graph, node),
          moved_bytes(graph, node)};
}

// One thread's work on an operation, for the `seconds` of that.
struct TimelineSpan {
  OpTiming work;
  int thread = 0;
  double start = 0;  // from the start of the run
};

// For a backend that adds up the seconds of its runs.
inline std::vector<OpTiming> mean_timings(std::vector<OpTiming> sums, int64_t runs) {
  for (OpTiming& timing : sums) timing.seconds /= static_cast<double>(runs > 0 ? runs : 1);
  return sums;
}

// The variables of one model on one device.
class State {
 public:
  virtual ~State() = default;
  virtual void write(const std::string& variable, std::span<const float> values) = 0;
  virtual void read(const std::string& variable, std::span<float> values) const = 0;
};

// A graph compiled for replay. Executables of one state run one at a time, and must not outlive it.
class Executable {
 public:
  virtual ~Executable() = default;
  // Host memory for the caller to fill. It holds for all later runs, until it is asked for again.
  // Inputs may be set while the run before is in progress, and do not disturb it.
  virtual std::span<std::byte> input(int index) = 0;
  // Starts to move the inputs to the device, which run() would otherwise do.
  virtual void send_inputs() {}
  // Makes these rows the inputs, if the device has memory of its own and can keep the table there.
  virtual bool select_rows(const std::shared_ptr<const ExampleTable>& /*table*/,
                           std::span<const int64_t> /*rows*/) {
    return false;
  }
  // Allocates nothing, and may return before the device is done.
  virtual void run(const StepInputs& step) = 0;
  // Waits for the whole of the last run. Valid until the next one. 16-bit values come widened.
  virtual std::span<const float> output(int index) = 0;
  // How many runs may be under way at once, with inputs that come as those of the last run did.
  virtual int runs_in_flight() const { return 1; }
  // As `output`, but it waits only for the run that so many others have followed, which must be
  // fewer than runs_in_flight.
  virtual std::span<const float> earlier_output(int index, int /*later_runs*/) {
    return output(index);
  }
  // What the last run spent on exchanges instead of its own work.
  virtual double exchange_seconds() { return 0; }
  virtual void start_profiling() = 0;
  virtual std::vector<OpTiming> timings() const = 0;
  // After start_tracing, what ran when in the last run. A device that cannot tell is profiled, and
  // gives the mean times one after another.
  virtual void start_tracing() { start_profiling(); }
  virtual std::vector<TimelineSpan> timeline() const {
    std::vector<TimelineSpan> spans;
    double start = 0;
    for (const OpTiming& timing : timings()) {
      spans.push_back({timing, 0, start});
      start += timing.seconds;
    }
    return spans;
  }
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual DeviceInfo describe() const = 0;
  // Whether this fused node can run. Every backend runs all unfused ones, but needs casts and loss
  // scaling only if it has a 16-bit type.
  virtual bool supports(const Node& node) const = 0;
  // Whether it rounds fp32 weights as it reads them, and so needs no cast of them.
  virtual bool reads_master_weights() const { return false; }
  // What create_state and compile would take, without taking it.
  virtual MemoryNeed memory_need(const Graph& graph) const = 0;
  // Of one run, without compiling it. By default each node reads and writes its tensors once.
  virtual StepTraffic traffic(const Graph& graph) const {
    return {{moved_bytes(graph), std::ssize(graph.nodes())}};
  }
  // All values start as zero.
  virtual std::unique_ptr<State> create_state(const std::vector<Variable>& variables) const = 0;
  virtual std::unique_ptr<Executable> compile(const Graph& graph, State& state) const = 0;
};

}  // namespace enginebench
