#include "tools/results/sweep_file.h"

#include <algorithm>

#include "runtime/files/backup.h"

namespace enginebench {

void resume_sweep(Sweep& sweep, const std::filesystem::path& path, const Json& host,
                  const Notify& note) {
  if (!std::filesystem::exists(path))
    return note(fmt::format("there is no {} to resume yet, so the sweep starts at the beginning",
                            path.string()));
  const Json earlier = read_result(path);
  if (earlier["command"] != "sweep")
    throw bad_input("{} is no result of sweep, and would be lost; choose another --json",
                    path.string());
  reading(path.string(), [&] {
    bool is_same = earlier.at("version") == ENGINEBENCH_VERSION;
    for (const char* key : {"cpu", "available_cores", "gpus"})
      is_same &= earlier.at("host").at(key) == host[key];
    if (!is_same) {
      throw bad_input(
          "{} is from another host or release, whose runs do not mix with these; choose another "
          "--json",
          path.string());
    }
    sweep.adopt(earlier, path.string());
  });
}

void keep_unfinished_sweep(const std::filesystem::path& path, const Notify& note) {
  const auto backup = next_backup_of(path);
  if (!backup) return;
  try {
    const Json rows = read_result(path).value("rows", Json::array());
    const auto is_unfinished = [](const Json& row) { return row.at("status") == "unfinished"; };
    if (std::none_of(rows.begin(), rows.end(), is_unfinished)) return;
  } catch (const std::exception&) {
    return;  // it is no sweep
  }
  make_backup(path, *backup);
  note(fmt::format("{} is an unfinished sweep, and is kept as {}; --resume goes on from one",
                   path.string(), backup->string()));
}

}  // namespace enginebench
