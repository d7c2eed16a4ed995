#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "tools/doctor/findings.h"
#include "tools/doctor/nvml.h"

namespace enginebench::doctor {
namespace {

using Result = std::optional<Finding>;

Result unusable(const Facts& facts) {
  if (facts.choices.why_no_gpu.empty()) return {};
  // Each cause is worded as "what is wrong; what to do".
  const std::string& why = facts.choices.why_no_gpu;
  const size_t remedy = why.find("; ");
  const std::string cause = why.substr(0, remedy);
  const std::string advice =
      remedy == std::string::npos ? "see whether nvidia-smi works" : why.substr(remedy + 2);
  const bool has_card = facts.system.nvidia_cards > 0;
  const bool is_wanted = facts.choices.device == "gpu";
  if (!has_card && !is_wanted && !facts.system.nvidia_driver) {
    if (facts.system.wsl) {
      return Finding{
          "gpu_unknown", Severity::info,
          "WSL cannot see which cards this PC has, and Windows lends it no NVIDIA driver",
          "training runs on the CPU",
          "if it has an NVIDIA card, install the driver in Windows and not inside WSL, "
          "and run wsl --update"};
    }
    return Finding{"no_gpu", Severity::info, "this host shows no NVIDIA card",
                   "training runs on the CPU", "if it has one, see whether lspci lists it"};
  }
  return Finding{"gpu_unusable",
                 has_card || is_wanted ? Severity::problem : Severity::warning,
                 fmt::format("{}, but no GPU is usable: {}",
                             has_card    ? "this host has an NVIDIA card"
                             : is_wanted ? "--device=gpu was given"
                                         : "an NVIDIA driver is installed",
                             cause),
                 "training runs on the CPU, often 10 or more times slower (estimated)",
                 advice,
                 10};
}

Result host_bound(const Facts& facts) {
  constexpr double kSlowLaunch = 10e-6;
  const GpuFacts& gpu = facts.gpu;
  if (gpu.small_step_seconds <= 0) return {};
  const double waiting = std::min(gpu.round_trip_seconds / gpu.small_step_seconds, 1.0);
  const double slowdown = gpu.small_step_seconds_without_graph / gpu.small_step_seconds;
  if (waiting < 0.5 && slowdown < 1.5) return {};
  // Launching costs every host something, so that alone is no fault.
  const bool host_is_slow = gpu.launch_seconds >= kSlowLaunch || waiting >= 0.5;
  const bool graph_helps = slowdown >= kLeastGain;
  return Finding{
      "gpu_host_bound",
      host_is_slow ? Severity::warning : Severity::info,
      fmt::format("a launch costs this host {:.1f} us, and waiting for one {:.1f} us; a step of "
                  "mnist_mlp takes {:.0f} us as one CUDA graph",
                  1e6 * gpu.launch_seconds, 1e6 * gpu.round_trip_seconds,
                  1e6 * gpu.small_step_seconds),
      graph_helps
          ? fmt::format("{:.1f} times slower when launched operation by operation, as frameworks "
                        "do (measured)",
                        slowdown)
          : fmt::format("{:.0f}% of that step is the wait for its launch (measured)",
                        100 * waiting),
      fmt::format("use a larger batch{}{}", graph_helps ? " or CUDA graphs" : "",
                  waiting >= 0.5 ? "; a faster GPU will not speed up small models" : ""),
      graph_helps ? slowdown : 0};
}

Result throttled(const Facts& facts) {
  const GpuState& state = facts.gpu.state;
  if (state.clock_mhz <= 0 || state.clock_mhz >= 0.9 * state.max_clock_mhz) return {};
  const double slowdown = state.max_clock_mhz / state.clock_mhz;
  const auto finding = [&](const std::string& cause, const char* advice) {
    return Finding{"gpu_throttled",
                   slowdown >= 1.3 ? Severity::problem : Severity::warning,
                   fmt::format("under load the GPU runs at {:.0f} of {:.0f} MHz: {}",
                               state.clock_mhz, state.max_clock_mhz, cause),
                   fmt::format("up to {:.1f} times slower (estimated)", slowdown),
                   advice,
                   slowdown};
  };
  const auto has = [&](uint64_t reason) { return (state.clock_reasons & reason) != 0; };
  if (has(kTooHot)) {
    return finding(state.celsius > 0 ? fmt::format("it is too hot, at {:.0f} C", state.celsius)
                                     : "it is too hot",
                   "check fans and airflow");
  }
  if (has(kPowerBrake | kHardwareSlowdown))
    return finding("the hardware brakes it", "check the power supply and its cables");
  // Raising a limit that the card does not come near would not help.
  if (has(kPowerCap) && state.watts > 0 && state.watts < 0.7 * state.limit_watts) {
    return finding(
        fmt::format("it is power-capped at {:.0f} of {:.0f} W", state.watts, state.limit_watts),
        "check the server's power policy and the card's cables");
  }
  // A card that draws its full default power is capped by design.
  if (has(kPowerCap) && state.limit_watts > 0 &&
      state.limit_watts < 0.9 * state.default_limit_watts) {
    return finding(fmt::format("its power limit is {:.0f} W, not the default {:.0f}",
                               state.limit_watts, state.default_limit_watts),
                   "raise the limit with nvidia-smi --power-limit, or in the server's firmware");
  }
  if (has(kClocksSetByUser))
    return finding("its clocks were set by hand", "reset them with nvidia-smi -rac and -rgc");
  return {};
}

double link_gb_per_sec(int generation, int width) {
  constexpr double kPerLane[] = {0.25, 0.5, 0.985, 1.969, 3.938, 7.563};
  return kPerLane[std::clamp(generation, 1, 6) - 1] * width;
}

Result link(const Facts& facts) {
  const GpuState& state = facts.gpu.state;
  if (state.link_generation <= 0 || state.link_width <= 0) return {};
  const double now = link_gb_per_sec(state.link_generation, state.link_width);
  const double possible = link_gb_per_sec(state.max_link_generation, state.max_link_width);
  const double copies = facts.gpu.copy_gb_per_sec;
  const std::string evidence = fmt::format(
      "under load the link is PCIe {} x{}, of a possible {} x{}, and copies reach {:.1f} GB/s",
      state.link_generation, state.link_width, state.max_link_generation, state.max_link_width,
      copies);
  const auto finding = [&](Severity severity, double shortfall, const char* advice) {
    return Finding{
        "pcie_link", severity, evidence,
        fmt::format("copies are {:.1f} times slower than they could be (estimated), which "
                    "slows real input and several GPUs",
                    shortfall),
        advice};
  };
  const bool is_lowered = now < 0.9 * possible;
  const bool is_narrow = state.link_width <= 4;
  // The link may have gone back to rest before it was read, or a bridge may hide the real one.
  if ((is_lowered || is_narrow) && copies > kLeastGain * now) {
    return Finding{"pcie_link", Severity::info, evidence,
                   "unknown: the copies are faster than such a link, so the reading is wrong",
                   "watch the link with nvidia-smi -q during a long run"};
  }
  if (is_lowered) {
    return finding(now < 0.3 * possible ? Severity::problem : Severity::warning, possible / now,
                   "reseat the card without a riser, and check the slot's setting in the firmware");
  }
  if (is_narrow) {
    return finding(Severity::warning, 16.0 / state.link_width,
                   "move the card to a slot with 16 lanes that the CPU drives");
  }
  // A sound link carries about 80% of its rate, until the host's memory becomes the limit.
  if (copies > 0 && copies < std::min(0.5 * now, 20.0)) {
    return finding(Severity::warning, 0.8 * now / copies,
                   "move the card to a slot that the CPU drives, not the chipset or a switch");
  }
  return {};
}

Result peers(const Facts& facts) {
  const GpuFacts& gpu = facts.gpu;
  if (!gpu.why_no_all_reduce.empty())
    return Finding{"gpu_peer_access", Severity::problem, gpu.why_no_all_reduce,
                   "replicas cannot use all of these GPUs",
                   "try NCCL_P2P_DISABLE=1, or hide a card with CUDA_VISIBLE_DEVICES"};
  const size_t count = gpu.peer_access.size();
  size_t apart = 0;
  for (size_t first = 0; first < count; ++first) {
    for (size_t second = 0; second < first; ++second)
      apart += gpu.peer_access[first].at(second) && gpu.peer_access[second].at(first) ? 0 : 1;
  }
  if (apart == 0) return {};
  const size_t pairs = count * (count - 1) / 2;
  return Finding{
      "gpu_peer_access", Severity::warning,
      fmt::format("{} of the {} pairs of GPUs cannot reach each other directly", apart, pairs),
      fmt::format("gradients pass through the host, at {:.1f} GB/s (measured)",
                  gpu.all_reduce_gb_per_sec),
      fmt::format("{}raise the batch. Most GeForce cards cannot reach each other; on others, look "
                  "at ACS and the IOMMU in the firmware",
                  apart < pairs ? "choose GPUs that can with --gpu_indices, or " : "")};
}

}  // namespace

void judge_gpu(const Facts& facts, std::vector<Finding>& findings) {
  for (const auto rule : {unusable, host_bound, throttled, link, peers}) {
    if (Result finding = rule(facts)) findings.push_back(std::move(*finding));
  }
}

}  // namespace enginebench::doctor
