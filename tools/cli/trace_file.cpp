#include "tools/cli/trace_file.h"

#include <nlohmann/json.hpp>

#include "runtime/files/atomic_file.h"

namespace enginebench::cli {

void write_trace(const Run& run, const std::filesystem::path& path) {
  const DeviceInfo device = run.backend().describe();
  const bool has_threads = device.device == "cpu";
  Json events = Json::array();
  const auto name = [&](const char* what, int thread, const std::string& text) {
    events.push_back(
        {{"ph", "M"}, {"name", what}, {"pid", 1}, {"tid", thread + 1}, {"args", {{"name", text}}}});
  };
  name("process_name", 0,
       fmt::format("{}, batch {}", run.spec().model.name, run.session().batch()));
  for (int thread = 0; thread < (has_threads ? device.threads : 1); ++thread)
    name("thread_name", thread, has_threads ? "thread" : "mean times, one after another");
  for (const auto& [work, thread, start] : run.session().main_step().executable->timeline()) {
    // In whole nanoseconds, or a reader's rounding would make neighbours overlap.
    const auto microseconds = [](double seconds) { return std::floor(seconds * 1e9) / 1e3; };
    events.push_back(
        {{"ph", "X"},
         {"name", work.layer + " " + work.op},
         {"cat", work.op},
         {"pid", 1},
         {"tid", thread + 1},
         {"ts", microseconds(start)},
         {"dur", microseconds(std::max(work.seconds - 1e-9, 0.0))},
         {"args", {{"kernel", work.kernel}, {"flops", work.flops}, {"bytes", work.bytes}}}});
  }
  write_file(
      path,
      Json({{"traceEvents", events}}).dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

}  // namespace enginebench::cli
