#include "runtime/devices/gpu_loader.h"

#include <dlfcn.h>

#include "core/error.h"
#include "runtime/host/installation.h"
#include "runtime/host/system_files.h"

namespace enginebench {
namespace {

std::optional<std::string> why_no_plugin() {
  std::error_code unreadable;
  if (std::filesystem::exists(plugin_path("cuda"), unreadable) || unreadable) return std::nullopt;
  return fmt::format(
      "this enginebench was built without CUDA, or copied without {}; install enginebench-cuda, or "
      "build it where nvcc, cuDNN and NCCL are installed",
      plugin_path("cuda").string());
}

std::optional<std::string> why_no_driver() {
  if (has_nvidia_driver()) return std::nullopt;
  return fmt::format("there is no NVIDIA driver ({}); {}, or start the container with --gpus all",
                     dlerror(),
                     runs_under_wsl() ? "install it in Windows and not inside WSL" : "install it");
}

}  // namespace

bool has_nvidia_driver() { return dlopen("libcuda.so.1", RTLD_LAZY) != nullptr; }

std::optional<std::string> why_no_gpu_can_run() {
  if (auto cause = why_no_plugin()) return cause;
  return why_no_driver();
}

const GpuPlugin& load_gpu_plugin() {
  if (const auto cause = why_no_plugin()) throw unavailable("{}", *cause);
  // The plug-in's advice would be for Linux's driver, which breaks WSL's.
  if (const auto cause = runs_under_wsl() ? why_no_driver() : std::nullopt)
    throw unavailable("{}", *cause);
  // It is never closed: the backend and its exceptions live in it.
  void* library = dlopen(plugin_path("cuda").c_str(), RTLD_NOW);
  const void* symbol = library != nullptr ? dlsym(library, kGpuPluginSymbol) : nullptr;
  if (symbol == nullptr) {
    const std::string loaders_words = dlerror();
    const auto also = why_no_driver();
    throw unavailable(
        "the CUDA plug-in would not load ({}); install that library, or add its folder to "
        "LD_LIBRARY_PATH{}",
        loaders_words, also ? ". Besides, " + *also : "");
  }
  const auto& plugin = *static_cast<const GpuPlugin*>(symbol);
  require_own_version(plugin_path("cuda"), plugin.version);
  return plugin;
}

}  // namespace enginebench
