#include "tools/doctor/board_facts.h"

#include <fstream>
#include <tuple>

#include "runtime/files/escaping.h"
#include "runtime/host/system_files.h"

namespace enginebench::doctor {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_in(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), {}};
}

// The bits are those of `vcgencmd get_throttled`. The folder's name differs between models.
void read_pi_firmware(const fs::path& root, BoardFacts& facts) {
  constexpr unsigned kLowVoltage = 0x1;
  constexpr unsigned kCappedOrHot = 0x2 | 0x8;
  constexpr unsigned kThrottled = 0x4;
  constexpr unsigned kLowVoltageSinceBoot = 0x10000;
  for (const fs::path& bus : entries_in(root / "sys/devices/platform")) {
    if (!bus.filename().string().starts_with("soc")) continue;
    for (const fs::path& device : entries_in(bus)) {
      if (!device.string().ends_with("firmware")) continue;
      const auto bits = std::strtoul(read_word(device / "get_throttled").c_str(), nullptr, 16);
      facts.undervoltage |= (bits & kLowVoltage) != 0;
      facts.had_undervoltage |= (bits & kLowVoltageSinceBoot) != 0;
      facts.too_hot |= (bits & kLowVoltage) == 0 && (bits & (kCappedOrHot | kThrottled)) != 0;
    }
  }
  // Linux's own tree has only this.
  for (const fs::path& sensor : entries_in(root / "sys/class/hwmon")) {
    facts.undervoltage |=
        read_word(sensor / "name") == "rpi_volt" && read_number(sensor / "in0_lcrit_alarm") == 1;
  }
}

// The kernel cools a CPU that is too hot through a device that lowers its clock.
bool is_cooled_by_its_clock(const fs::path& root) {
  for (const fs::path& device : entries_in(root / "sys/class/thermal")) {
    const std::string type = read_word(device / "type");
    const bool lowers_clock = type == "Processor" || type.find("cpufreq") != std::string::npos;
    if (lowers_clock && read_number(device / "cur_state") > 0) return true;
  }
  return false;
}

// From names such as MAXN, 15W and MODE_20W_6CORE.
auto rank_of_mode(const std::string& name) {
  const auto number_before = [&](const char* unit) {
    const size_t end = name.find(unit);
    if (end == 0 || end == std::string::npos) return 0L;
    return std::strtol(&name[name.find_last_not_of("0123456789", end - 1) + 1], nullptr, 10);
  };
  const bool has_all_cores = name.find("CORE") == std::string::npos;
  return std::tuple(name.find("MAXN") != std::string::npos, number_before("W"), has_all_cores,
                    number_before("CORE"));
}

void read_jetson_mode(const fs::path& root, BoardFacts& facts) {
  constexpr std::string_view kKey = "pmode:";
  const std::string status = read_word(root / "var/lib/nvpmodel/status");
  if (!status.starts_with(kKey)) return;
  const int64_t in_use = std::strtol(&status[kKey.size()], nullptr, 10);
  std::ifstream modes(root / "etc/nvpmodel.conf");
  for (std::string line; std::getline(modes, line);) {
    const size_t id_at = line.find("POWER_MODEL ID=");
    const size_t name_at = line.find("NAME=");
    if (line.starts_with('#') || id_at == std::string::npos || name_at == std::string::npos)
      continue;
    const auto id = static_cast<int>(std::strtol(&line[line.find('=', id_at) + 1], nullptr, 10));
    const std::string rest = line.substr(line.find('=', name_at) + 1);
    const std::string name = escaped(rest.substr(0, rest.find_first_of(" >\r")));
    if (id == in_use) facts.power_mode = name;
    const auto rank = rank_of_mode(name);
    const auto best = rank_of_mode(facts.best_power_mode);
    if (facts.best_power_mode.empty() || rank > best || (rank == best && id == in_use)) {
      facts.best_power_mode = name;
      facts.best_power_mode_id = id;
    }
  }
}

}  // namespace

BoardFacts read_board_facts(const fs::path& root) {
  BoardFacts facts;
  read_pi_firmware(root, facts);
  facts.too_hot |= is_cooled_by_its_clock(root);
  read_jetson_mode(root, facts);
  return facts;
}

}  // namespace enginebench::doctor
