#include "tools/results/comparison.h"

#include <fmt/ranges.h>

#include <set>

#include "tools/results/different_work.h"
#include "tools/results/latencies.h"
#include "tools/results/statistics.h"

namespace enginebench {
namespace {

using Values = RunGroup::Values;

std::set<std::string> varying_settings(const std::vector<RunGroup>& groups) {
  std::set<std::string> keys;
  Values first_seen;
  for (const RunGroup& group : groups) {
    for (const auto& [key, value] : group.settings) {
      if (first_seen.emplace(key, value).first->second != value) keys.insert(key);
    }
  }
  return keys;
}

// Of what both know.
Json differences(const Values& a, const Values& b) {
  Json list = Json::array();
  for (const auto& [key, value] : a) {
    const auto other = b.find(key);
    if (other != b.end() && other->second != value)
      list.push_back({{"name", key}, {"a", value}, {"b", other->second}});
  }
  return list;
}

// The pairs that agree in those of the varying settings which every group knows.
std::vector<std::pair<const RunGroup*, const RunGroup*>> candidate_pairs(
    const std::vector<RunGroup>& a, const std::vector<RunGroup>& b, std::set<std::string> keys) {
  constexpr size_t kMostPairs = 100000;
  for (const auto* side : {&a, &b}) {
    for (const RunGroup& group : *side)
      std::erase_if(keys, [&](const std::string& key) { return !group.settings.contains(key); });
  }
  const auto values_of = [&](const RunGroup& group) {
    Values values;
    for (const std::string& key : keys) values[key] = group.settings.at(key);
    return values;
  };
  std::map<Values, std::vector<const RunGroup*>> partners;
  for (const RunGroup& second : b) partners[values_of(second)].push_back(&second);
  std::vector<std::pair<const RunGroup*, const RunGroup*>> pairs;
  for (const RunGroup& first : a) {
    for (const RunGroup* second : partners[values_of(first)]) pairs.emplace_back(&first, second);
    if (pairs.size() > kMostPairs)
      throw bad_input("the two sides make more than {} pairs of runs; compare fewer at a time",
                      kMostPairs);
  }
  return pairs;
}

std::string label_of(const RunGroup& group, const std::set<std::string>& varying) {
  const auto model = group.settings.find("model");
  std::string label = model != group.settings.end() ? model->second : "unknown model";
  // A model brings many defaults along, which would only lengthen its label.
  const std::set<std::string> telling = {
      "batch_size", "device", "isa", "precision", "replicas", "threads", "variable_update"};
  for (const auto& [key, value] : group.settings) {
    const bool comes_with_model = varying.contains("model") && !telling.contains(key);
    if (varying.contains(key) && !comes_with_model) label += fmt::format(" {}={}", key, value);
  }
  return label;
}

Json compare_pair(const RunGroup& a, const RunGroup& b, bool took_turns, double margin) {
  const Estimate ratio =
      took_turns ? paired_ratio(a.rates, b.rates) : unpaired_ratio(a.rates, b.rates);
  Json differing = differences(a.settings, b.settings);
  for (const Json& each : differences(a.host, b.host)) differing.push_back(each);
  const auto side = [](const RunGroup& group) {
    Json json{{"images_per_sec", estimate_rate(group.rates).value}, {"runs", group.rates}};
    json.update(group.origin);
    if (!group.latencies.empty())
      json["latency_ms"] = latency_json(typical_latency(group.latencies));
    return json;
  };
  return {{"ratio", ratio.value},
          {"ci_low", ratio.interval ? Json(ratio.interval->low) : Json()},
          {"ci_high", ratio.interval ? Json(ratio.interval->high) : Json()},
          {"verdict", kSpeedVerdictNames[static_cast<size_t>(verdict_on(ratio, margin))]},
          {"a", side(a)},
          {"b", side(b)},
          {"differences", differing}};
}

void add_mismatches(const std::string& label, const RunGroup& a, const RunGroup& b,
                    std::vector<std::string>& mismatches) {
  if (const auto work = different_work(a, b); !work.empty()) {
    mismatches.push_back(
        fmt::format("{}: the two sides did different work, as {}", label, fmt::join(work, "; ")));
  }
  if (!b.failure.empty())
    mismatches.push_back(fmt::format("{} failed in a repeat of B: {}", label, b.failure));
}

}  // namespace

Comparisons compare_groups(const RunGroups& a, const RunGroups& b, bool took_turns, double margin) {
  Comparisons result;
  std::set<std::string>& varying = result.matched_by = varying_settings(a.list);
  varying.merge(varying_settings(b.list));
  const auto match = [&](const RunGroup& first, const RunGroup& second) {
    const Json differing = differences(first.settings, second.settings);
    return std::none_of(differing.begin(), differing.end(),
                        [&](const Json& each) { return varying.contains(text_of(each["name"])); });
  };
  std::set<const RunGroup*> matched;
  for (const auto& [first, second] : candidate_pairs(a.list, b.list, varying)) {
    if (!match(*first, *second)) continue;
    const std::string label = label_of(*second, varying);
    result.list.push_back({{"label", label}});
    result.list.back().update(compare_pair(*first, *second, took_turns, margin));
    add_mismatches(label, *first, *second, result.mismatches);
    matched.insert({first, second});
  }
  for (const RunGroups* side : {&a, &b}) {
    for (const RunGroup& group : side->list) {
      if (matched.contains(&group)) continue;
      const std::string label = label_of(group, varying);
      result.unmatched.push_back(fmt::format("{} is only in {}", label, side == &a ? "A" : "B"));
      if (side == &a)
        result.mismatches.push_back(label + " ran in A, but failed or is missing in B");
    }
  }
  return result;
}

Table comparison_table(const Json& comparisons) {
  const bool of_scores = !comparisons.empty() &&
                         text_of(comparisons.at(0).at("label")).find("_score") != std::string::npos;
  Table table{{"", of_scores ? "A" : "A images/sec", of_scores ? "B" : "B images/sec", "runs",
               "B over A", "95% interval", "B is"}};
  for (const Json& each : comparisons) {
    const auto rate = [&](const char* side) {
      return format_figure(each.at(side).at("images_per_sec"));
    };
    const auto ratio = [&](const char* key) {
      return fmt::format("{:.3f}", each.at(key).get<double>());
    };
    table.rows.push_back(
        {text_of(each.at("label")), rate("a"), rate("b"),
         fmt::format("{}, {}", each.at("a").at("runs").size(), each.at("b").at("runs").size()),
         ratio("ratio"),
         each.at("ci_low").is_null() ? "none" : ratio("ci_low") + " to " + ratio("ci_high"),
         text_of(each.at("verdict"))});
  }
  return table;
}

Table latency_table(const Json& comparisons) {
  Table table{{"latency"}};
  for (const char* key : kLatencyKeys)
    table.header.insert(table.header.end(),
                        {fmt::format("A {} ms", key), fmt::format("B {} ms", key)});
  for (const Json& each : comparisons) {
    if (!each.at("a").contains("latency_ms") || !each.at("b").contains("latency_ms")) continue;
    Table::Row& row = table.rows.emplace_back(Table::Row{text_of(each.at("label"))});
    for (const char* key : kLatencyKeys) {
      for (const char* side : {"a", "b"}) {
        const Json& figure = each.at(side).at("latency_ms").at(key);
        row.push_back(figure.is_null() ? "" : format_figure(figure));
      }
    }
  }
  return table;
}

Table origin_table(const Json& comparisons) {
  Table table{{"", "label", "date"}};
  if (comparisons.empty()) return table;
  const Json& first = comparisons.at(0);
  const auto part = [&](const char* side, const char* key) {
    return text_of(first.at(side).value(key, Json()));
  };
  const auto day = [&](const char* side) { return part(side, "date").substr(0, 10); };
  if (part("a", "label").empty() && part("b", "label").empty() &&
      (day("a") == day("b") || day("a").empty() || day("b").empty()))
    return table;
  table.rows = {{"A", part("a", "label"), part("a", "date")},
                {"B", part("b", "label"), part("b", "date")}};
  return table;
}

Table difference_table(const Json& comparisons) {
  Table table{{"differs", "A", "B"}};
  std::set<Table::Row> named;
  for (const Json& comparison : comparisons) {
    for (const Json& each : comparison.at("differences")) {
      const Table::Row row{text_of(each.at("name")), text_of(each.at("a")), text_of(each.at("b"))};
      if (named.insert(row).second) table.rows.push_back(row);
    }
  }
  return table;
}

}  // namespace enginebench
