#include "runtime/host/installation.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <cstdlib>

#include "core/error.h"

namespace enginebench {
namespace {

// The program or library that holds this code. A bare root may have no /proc to ask.
std::filesystem::path find_own_file() {
  static const char anchor = 0;
  Dl_info unused{};
  link_map* module = nullptr;
  dladdr1(&anchor, &unused, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  const bool is_library = module != nullptr && module->l_name[0] != '\0';
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const char* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  std::error_code gone;
  return std::filesystem::canonical(is_library ? module->l_name : program, gone);
}

// At load time, as the name may be relative to a folder that the caller then leaves.
const std::filesystem::path own_file = find_own_file();

}  // namespace

std::filesystem::path own_program() {
  // A bundle's launcher sets it where the program needs the bundle's own loader.
  const char* launcher = std::getenv("ENGINEBENCH_LAUNCHER");
  return launcher != nullptr ? launcher : own_file;
}

std::filesystem::path plugin_path(std::string_view name) {
  return own_file.parent_path().parent_path() /
         fmt::format("lib/enginebench/libenginebench_{}.so", name);
}

void require_own_version(const std::filesystem::path& plugin, std::string_view version) {
  if (version == ENGINEBENCH_VERSION) return;
  throw unavailable("{} belongs to enginebench {}, and this is {}; install them together",
                    plugin.string(), version, ENGINEBENCH_VERSION);
}

}  // namespace enginebench
