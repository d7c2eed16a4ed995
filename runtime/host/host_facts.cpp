#include "runtime/host/host_facts.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "backends/cpu/cpu_backend.h"
#include "runtime/host/cpu_identity.h"
#include "runtime/host/resources.h"
#include "runtime/host/system_files.h"

namespace enginebench {

bool is_in_container() {
  return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
         std::getenv("container") != nullptr || std::getenv("KUBERNETES_SERVICE_HOST") != nullptr;
}

// The PCI bus shows a card that has no driver, and one that a container was not given.
int count_nvidia_cards(const std::filesystem::path& root) {
  int cards = 0;
  std::error_code ignored;
  for (const auto& device :
       std::filesystem::directory_iterator(root / "sys/bus/pci/devices", ignored)) {
    if (read_word(device.path() / "vendor") == "0x10de" &&
        read_word(device.path() / "class").starts_with("0x03"))
      ++cards;
  }
  // WSL has a stand-in on that bus. Windows lends it this library if it drives such a card.
  // A Jetson's GPU is on no such bus either.
  const bool has_other_sign = std::ranges::any_of(
      std::array{"dev/nvidia0", "usr/lib/wsl/lib/libcuda.so.1", "etc/nv_tegra_release"},
      [&](const char* file) { return std::filesystem::exists(root / file, ignored); });
  return cards == 0 && has_other_sign ? 1 : cards;
}

HostFacts collect_host_facts() {
  HostFacts facts;
  facts.cpu = identify_cpu().name;
  for (const Isa isa : usable_isas()) facts.instruction_sets.emplace_back(name_of(isa));
  facts.cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  facts.available_cores = available_cores();
  facts.cpu_quota = cpu_quota();
  facts.memory_bytes = total_memory();
  facts.container = is_in_container();
  std::error_code no_driver;
  for (const auto& gpu :
       std::filesystem::directory_iterator("/proc/driver/nvidia/gpus", no_driver)) {
    facts.gpus.push_back(read_entry(gpu.path() / "information", "Model").value_or("unknown GPU"));
  }
  facts.libraries = {
      {"onednn", onednn_version()}, {"zlib", zlibVersion()}, {"compiler", __VERSION__}};
  return facts;
}

}  // namespace enginebench
