#include "runtime/data/data_report.h"

#include <fmt/core.h>

#include <utility>

namespace enginebench {

void DataReport::add(Tallies& tallies, const std::string& kind, const std::string& example) {
  Tally& tally = tallies[kind];
  ++tally.total;
  if (tally.new_ones++ == 0) tally.example = example;
}

std::map<std::string, int64_t> DataReport::skipped_by_kind() const {
  std::map<std::string, int64_t> counts;
  for (const auto& [kind, tally] : skipped_) counts[kind] = tally.total;
  return counts;
}

int64_t DataReport::skipped() const {
  int64_t count = 0;
  for (const auto& [kind, tally] : skipped_) count += tally.total;
  return count;
}

std::vector<std::string> DataReport::take_news() {
  std::vector<std::string> news;
  for (auto& [kind, tally] : skipped_) {
    const int64_t count = std::exchange(tally.new_ones, 0);
    if (count == 0) continue;
    news.push_back(fmt::format("skipped {} record{}: {} ({}{})", count, count > 1 ? "s" : "", kind,
                               count > 1 ? "such as " : "", tally.example));
  }
  for (auto& [kind, tally] : remarks_) {
    const int64_t count = std::exchange(tally.new_ones, 0);
    if (count == 0) continue;
    news.push_back(fmt::format("{} ({}{})", kind,
                               count > 1 ? fmt::format("{} times, such as ", count) : "",
                               tally.example));
  }
  return news;
}

}  // namespace enginebench
