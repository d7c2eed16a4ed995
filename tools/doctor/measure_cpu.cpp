#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "backends/cpu/probes.h"
#include "core/median.h"
#include "core/stopwatch.h"
#include "models/zoo/catalog.h"
#include "runtime/host/system_files.h"
#include "tools/doctor/board_facts.h"
#include "tools/doctor/examination.h"
#include "tools/doctor/matrix_load.h"
#include "tools/doctor/neighbours.h"
#include "tools/doctor/system_facts.h"
#include "tools/doctor/workload.h"

namespace enginebench::doctor {
namespace {

// The best of some bursts, since a disturbance only ever lowers one. The instruction sets take
// turns, so that none has all of its bursts within one disturbance.
std::vector<Ceiling> measure_ceilings(int threads) {
  constexpr int kBursts = 6;
  constexpr double kSeconds = 0.025;
  const std::vector<Isa> isas = usable_isas();
  std::vector<Ceiling> ceilings(isas.size());
  for (size_t turn = 0; turn < kBursts * isas.size(); ++turn) {
    const Isa isa = isas[turn % isas.size()];
    Ceiling& best = ceilings[turn % isas.size()];
    best = {std::string(name_of(isa)),
            std::max(best.one_core_gflops, cpu::run_arithmetic(isa, 1, kSeconds).gflops),
            std::max(best.all_cores_gflops, cpu::run_arithmetic(isa, threads, kSeconds).gflops)};
  }
  return ceilings;
}

// For each set with instructions for bf16, or else for the one in use.
std::vector<Bf16Rate> measure_bf16(Isa in_use, int threads) {
  constexpr int64_t kLargest = 1024;
  constexpr int kTurns = 3;
  std::vector<Isa> isas = usable_isas(Precision::bf16);
  std::erase_if(isas, [&](Isa isa) { return in_use != Isa::avx512 || !has_bf16_products(isa); });
  if (isas.empty()) isas.push_back(in_use);
  MatrixLoad fp32(*make_cpu_backend({in_use, threads}), 64, kLargest);
  std::vector<Bf16Rate> rates;
  for (const Isa isa : isas) {
    MatrixLoad bf16(
        *make_cpu_backend({.isa = isa, .threads = threads, .precision = Precision::bf16}),
        fp32.size(), fp32.size());
    double best_fp32 = 0;
    double best = 0;
    for (int turn = 0; turn < kTurns; ++turn) {
      best_fp32 = std::max(best_fp32, fp32.gflops(0));
      best = std::max(best, bf16.gflops(0));
    }
    rates.push_back({std::string(name_of(isa)), best, best / best_fp32});
  }
  return rates;
}

// Looks at the loaded cores at several times, so that a passing disturbance is outvoted.
class LoadWatch {
 public:
  LoadWatch(Isa isa, int threads) : isa_(isa), threads_(threads) {}

  void look() {
    constexpr std::chrono::duration<double> kLook(0.4);
    auto clock = std::async(std::launch::async, [this, kLook] {
      std::this_thread::sleep_for(kLook / 2);
      // A board lacks power or cooling only under load, and perhaps only for moments.
      BoardFacts now = read_board_facts();
      now.too_hot |= board_.too_hot;
      now.undervoltage |= board_.undervoltage;
      board_ = now;
      return current_mhz();
    });
    const Counters before = read_counters();
    granted_.push_back(cpu::run_arithmetic(isa_, threads_, kLook.count()).granted_share);
    const Counters after = read_counters();
    stolen_.push_back(static_cast<double>(after.stolen_ticks - before.stolen_ticks) /
                      static_cast<double>(std::max<int64_t>(after.ticks - before.ticks, 1)));
    mhz_.push_back(clock.get());
  }

  void finish(CpuFacts& facts, SystemFacts& system) const {
    system.neighbours = neighbours_.busiest();
    system.board = board_;
    facts.granted_share = median(granted_);
    facts.stolen_share = median(stolen_);
    facts.loaded_mhz = median(mhz_);
    facts.swapped_bytes_per_sec =
        static_cast<double>(read_counters().swapped_bytes - first_.swapped_bytes) /
        watch_.seconds();
    facts.own_swap_bytes = read_number_entry("/proc/self/status", "VmSwap").value_or(0) * 1024;
  }

 private:
  Isa isa_;
  int threads_;
  Counters first_ = read_counters();
  Stopwatch watch_;
  NeighbourWatch neighbours_;
  BoardFacts board_;
  std::vector<double> granted_;
  std::vector<double> stolen_;
  std::vector<double> mhz_;
};

// With a model that never calls oneDNN, whose cap cannot change within a process.
double slowdown(const CpuOptions& healthy, const CpuOptions& suspect, const Examination& request,
                double ceiling_gflops) {
  const ModelSpec model = make_model("mnist_mlp");
  const int64_t batch = affordable_batch(model, ceiling_gflops / 10);
  const auto healthy_cpu = make_cpu_backend(healthy);
  const auto suspect_cpu = make_cpu_backend(suspect);
  Workload first(*healthy_cpu, model, batch, request.budget);
  Workload second(*suspect_cpu, model, batch, request.budget);
  const auto [healthy_rate, suspect_rate] = time_in_turns(first, second);
  return healthy_rate / suspect_rate;
}

void measure_suspects(const Examination& request, const Facts& known, const CpuOptions& fitting,
                      CpuFacts& facts) {
  constexpr int kMostThreadsTried = 256;
  if (facts.training.front().images_per_sec == 0) return;
  if (const auto cap = find_isa_cap(known)) {
    facts.cap_slowdown = slowdown({choose_isa({}), fitting.threads}, {cap->isa, fitting.threads},
                                  request, facts.ceiling_gflops);
  }
  const int cores = known.system.available_cores;
  const int asked = threads_asked_for(known);
  if (asked > cores && std::getenv("OMP_THREAD_LIMIT") == nullptr) {
    facts.oversubscription_slowdown =
        slowdown({fitting.isa, cores}, {fitting.isa, std::min(asked, cores + kMostThreadsTried)},
                 request, facts.ceiling_gflops);
  }
}

}  // namespace

int64_t streaming_bytes(int64_t free_bytes) {
  const int64_t cache = std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), 0L);
  const int64_t wanted = std::clamp<int64_t>(4 * cache, 384 << 20, 1536 << 20);
  return std::max<int64_t>(std::min(wanted, free_bytes / 2), 1 << 20);
}

void measure_cpu(const Examination& request, Facts& known) {
  const Isa chosen = choose_isa(request.device.isa);
  const Isa isa = has_bf16_products(chosen) ? Isa::avx512 : chosen;  // the same in fp32
  const auto backend = make_cpu_backend(
      {isa, known.choices.threads, request.device.conv_kernels, request.device.winograd});
  const int threads = std::min(known.choices.threads, known.system.available_cores);
  CpuFacts& facts = known.cpu;
  LoadWatch load(isa, threads);
  request.progress(0);
  load.look();
  facts.ceilings = measure_ceilings(threads);
  facts.ceiling_gflops =
      std::ranges::find(facts.ceilings, name_of(isa), &Ceiling::isa)->all_cores_gflops;
  facts.bf16 = measure_bf16(isa, threads);
  request.progress(0.25);
  load.look();
  facts.memory_gb_per_sec =
      cpu::memory_bandwidth(isa, threads, streaming_bytes(known.system.free_bytes)) / 1e9;
  request.progress(0.4);
  load.look();
  const TrainingRate tiny =
      time_training(*backend, make_model("boston_mlp"), facts.ceiling_gflops, request.budget, 0.3);
  if (tiny.images_per_sec > 0)
    facts.step_seconds = static_cast<double>(tiny.batch_size) / tiny.images_per_sec;
  load.look();
  request.progress(0.55);
  facts.training = measure_training(request, *backend, facts.ceiling_gflops);
  request.progress(0.9);
  load.look();
  load.finish(facts, known.system);
  measure_suspects(request, known, {isa, threads}, facts);
}

}  // namespace enginebench::doctor
