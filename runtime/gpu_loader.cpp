#include "runtime/gpu_loader.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/error.h"

namespace enginebench {
namespace {

std::filesystem::path plugin_path() {
  std::error_code no_proc;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", no_proc);
  return program.parent_path().parent_path() / "lib/enginebench/libenginebench_cuda.so";
}

std::optional<std::string> why_no_plugin() {
  std::error_code unreadable;
  if (std::filesystem::exists(plugin_path(), unreadable) || unreadable) return std::nullopt;
  return fmt::format(
      "this enginebench was built without CUDA, or copied without {}; build it where nvcc, cuDNN "
      "and NCCL are installed",
      plugin_path().string());
}

std::optional<std::string> why_no_driver() {
  if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) return std::nullopt;
  return fmt::format(
      "there is no NVIDIA driver ({}); install it, or start the container with --gpus all",
      dlerror());
}

}  // namespace

std::optional<std::string> why_no_gpu_can_run() {
  if (auto cause = why_no_plugin()) return cause;
  return why_no_driver();
}

const GpuPlugin& load_gpu_plugin() {
  if (const auto cause = why_no_plugin()) throw unavailable("{}", *cause);
  // It is never closed: the backend and its exceptions live in it.
  void* library = dlopen(plugin_path().c_str(), RTLD_NOW);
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
  if (std::string_view(plugin.version) != ENGINEBENCH_VERSION) {
    throw unavailable("{} belongs to enginebench {}, and this is {}; install them together",
                      plugin_path().string(), plugin.version, ENGINEBENCH_VERSION);
  }
  return plugin;
}

}  // namespace enginebench
