#include "tools/results/tf_log.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/files/text.h"
#include "tools/results/log_job.h"

namespace enginebench {
namespace {

std::vector<LogJob> split_into_jobs(std::string_view text, const std::string& name) {
  constexpr size_t kMostRuns = 100000;
  std::vector<LogJob> jobs;
  LogJob job;
  const auto close = [&] {
    const bool are_finished = job.is_finished() && !jobs.empty() && jobs.back().is_finished();
    if (are_finished && jobs.back().has_other_ranks_in(job)) {
      jobs.back().absorb(job);
    } else if (job.is_finished() || job.is_cut_short()) {
      if (jobs.size() == kMostRuns)
        throw bad_input("{} holds more than {} runs; split it", name, kMostRuns);
      jobs.push_back(std::move(job));
    }
    job = {};
  };
  for (Lines lines(text); const auto next = lines.next();) {
    const LogLine line = read_log_line(*next);
    if (line.kind == LogLine::Kind::other) continue;
    if (line.kind == LogLine::Kind::ambiguous_total) {
      throw bad_input(
          "line {} of {} has a separator in its total that may be a decimal mark or not; write the "
          "number as in 1234.56",
          lines.number(), name);
    }
    if (job.ends_before(line)) close();
    job.add(line);
  }
  close();
  return jobs;
}

// Buffered output comes rank after rank. With no tags it looks like repeats, except that there are
// just as many as the job has processes, and that their totals agree.
std::vector<LogJob> with_untagged_ranks_joined(std::vector<LogJob> jobs) {
  std::vector<LogJob> joined;
  for (size_t first = 0, agreeing_until = 0; first < jobs.size();) {
    agreeing_until = std::max(agreeing_until, first + 1);
    while (agreeing_until < jobs.size() &&
           jobs[agreeing_until - 1].agrees_with(jobs[agreeing_until]))
      ++agreeing_until;
    const auto processes = static_cast<size_t>(jobs[first].processes());
    const size_t end = first + (first + processes <= agreeing_until ? processes : 1);
    joined.push_back(std::move(jobs[first]));
    while (++first < end) joined.back().absorb(jobs[first]);
  }
  return joined;
}

}  // namespace

TfLog parse_tf_log(std::string_view text, const std::string& name) {
  TfLog log;
  std::string program = "tf_cnn_benchmarks";
  for (const LogJob& job : with_untagged_ranks_joined(split_into_jobs(text, name))) {
    Json run = job.run();
    run["version"] = program = run.value("version", program);
    (job.is_finished() ? log.runs : log.unfinished).push_back(std::move(run));
  }
  // Among jobs of several ranks, one that shows no others must not pass for any of them.
  const auto is_counted_by_ranks = [](const Json& run) {
    return !run.contains("model") && run.contains("replicas");
  };
  if (std::any_of(log.runs.begin(), log.runs.end(), is_counted_by_ranks)) {
    for (Json& run : log.runs) run["replicas"] = run.value("replicas", int64_t{1});
  }
  return log;
}

}  // namespace enginebench
