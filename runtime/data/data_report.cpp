#include "runtime/data/data_report.h"

#include <fmt/ranges.h>

#include <utility>

#include "runtime/files/escaping.h"

namespace enginebench {

void DataReport::add(Tallies& tallies, const std::string& kind, const std::string& example) {
  Tally& tally = tallies.by_kind[kind];
  ++tally.total;
  ++tally.new_ones;
  if (!example.empty() && tally.examples.size() < tallies.most_examples)
    tally.examples.push_back(escaped(example));
}

std::map<std::string, int64_t> DataReport::totals(const Tallies& tallies) {
  std::map<std::string, int64_t> counts;
  for (const auto& [kind, tally] : tallies.by_kind) counts[kind] = tally.total;
  return counts;
}

void DataReport::merge(const DataReport& other) {
  for (const auto list : {&DataReport::skipped_, &DataReport::unused_, &DataReport::remarks_}) {
    for (const auto& [kind, more] : (other.*list).by_kind) {
      Tally& tally = (this->*list).by_kind[kind];
      tally.total += more.total;
      tally.new_ones += more.new_ones;
      tally.examples.insert(tally.examples.end(), more.examples.begin(), more.examples.end());
    }
  }
}

int64_t DataReport::skipped() const {
  int64_t count = 0;
  for (const auto& [kind, tally] : skipped_.by_kind) count += tally.total;
  return count;
}

std::vector<std::string> DataReport::take_news() {
  std::vector<std::string> news;
  const auto take = [&](Tallies& tallies, auto sentence) {
    for (auto& [kind, tally] : tallies.by_kind) {
      const int64_t count = std::exchange(tally.new_ones, 0);
      const std::vector<std::string> examples = std::exchange(tally.examples, {});
      if (count == 0) continue;
      std::string& text = news.emplace_back(sentence(kind, count));
      if (examples.empty()) continue;
      const int64_t more = count - std::ssize(examples);
      text += fmt::format(" ({}{})", fmt::join(examples, ", "),
                          more > 0 ? fmt::format(" and {} more", more) : "");
    }
  };
  take(skipped_, [](const std::string& kind, int64_t count) {
    return fmt::format("skipped {}: {}", counted(count, "record"), kind);
  });
  take(unused_, [](const std::string& kind, int64_t count) {
    return count == 1 ? "not used: " + kind : fmt::format("not used, {} times: {}", count, kind);
  });
  take(remarks_, [](const std::string& kind, int64_t /*count*/) { return kind; });
  return news;
}

std::string DataReport::take_news_as_lines() {
  std::string lines;
  for (const std::string& news : take_news()) lines += "\n  " + news;
  return lines;
}

std::string counted(int64_t count, std::string_view noun, std::string_view plural) {
  if (count != 1 && !plural.empty()) return fmt::format("{} {}", count, plural);
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace enginebench
