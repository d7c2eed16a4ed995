#include "runtime/results/comparison.h"

#include <fmt/format.h>

#include <set>

#include "runtime/results/statistics.h"

namespace enginebench {
namespace {

using Values = RunGroup::Values;

// What a run found out, or follows from its other settings.
constexpr std::string_view kNoSettings[] = {"schema_version",
                                            "command",
                                            "host",
                                            "gpu",
                                            "row",
                                            "warnings",
                                            "interrupted",
                                            "images_per_sec",
                                            "step_seconds",
                                            "losses",
                                            "loss_steps",
                                            "profile",
                                            "parameters",
                                            "flops_per_image",
                                            "expected_memory_bytes",
                                            "peak_memory_bytes",
                                            "gpu_memory_bytes",
                                            "final_loss_scale",
                                            "exchange_seconds",
                                            "replica_busy_seconds",
                                            "straggler",
                                            "replicas_identical",
                                            "skipped_records",
                                            "skipped_by_kind",
                                            "top_1_accuracy",
                                            "top_5_accuracy",
                                            "schedule"};

void flatten(const Json& value, const std::string& name, Values& values) {
  if (!value.is_object()) {
    // Tools such as jq rewrite 0.0 as 0.
    values[name] = value.is_number_float() ? fmt::format("{}", value.get<double>())
                   : value.is_null()       ? "none"
                                           : text_of(value);
    return;
  }
  for (const auto& member : value.items())
    flatten(member.value(), name + "." + member.key(), values);
}

RunGroup group_of(const Json& run) {
  RunGroup group;
  for (const auto& member : run.items()) {
    if (std::ranges::count(kNoSettings, member.key()) == 0)
      flatten(member.value(), member.key(), group.settings);
    if (member.key() == "host" || member.key() == "gpu")
      flatten(member.value(), member.key(), group.host);
  }
  return group;
}

// A sweep's rows may differ in a flag that no key tells of, such as --data_dir.
std::map<std::string, Values> flags_by_row(const Json& result) {
  std::map<std::string, Values> rows;
  for (const Json& row : result.value("rows", Json::array())) {
    Values& flags = rows[text_of(row.at("id"))];
    for (const auto& flag : row.at("flags").items()) flags[flag.key()] = text_of(flag.value());
  }
  return rows;
}

std::set<std::string> varying_settings(const std::vector<RunGroup>& groups) {
  std::set<std::string> keys;
  for (const RunGroup& group : groups) {
    for (const auto& [key, value] : group.settings) {
      const auto first = groups.front().settings.find(key);
      if (first != groups.front().settings.end() && first->second != value) keys.insert(key);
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
    return Json{{"images_per_sec", estimate_rate(group.rates).value}, {"runs", group.rates}};
  };
  return {{"ratio", ratio.value},
          {"ci_low", ratio.interval ? Json(ratio.interval->low) : Json()},
          {"ci_high", ratio.interval ? Json(ratio.interval->high) : Json()},
          {"verdict", kSpeedVerdictNames[static_cast<size_t>(verdict_on(ratio, margin))]},
          {"a", side(a)},
          {"b", side(b)},
          {"differences", differing}};
}

}  // namespace

void add_runs(const Json& result, const std::string& name, RunGroups& groups) {
  reading(name, [&] {
    const std::vector<const Json*> runs = runs_of(result, name);
    if (runs.empty()) throw bad_input("{} holds no finished run; its rows say why", name);
    const std::map<std::string, Values> flags = flags_by_row(result);
    for (const Json* run : runs) {
      RunGroup found = group_of(*run);
      if (const auto row = flags.empty() ? flags.end() : flags.find(text_of(run->at("row")));
          row != flags.end())
        found.settings.insert(row->second.begin(), row->second.end());
      const auto rate = run->at("images_per_sec").get<double>();
      if (rate <= 0) throw bad_input("{} holds a rate of {}; run it again", name, rate);
      const auto [place, is_new] = groups.places.emplace(found.settings, groups.list.size());
      if (is_new) groups.list.push_back(std::move(found));
      groups.list[place->second].rates.push_back(rate);
    }
  });
}

Comparisons compare_groups(const std::vector<RunGroup>& a, const std::vector<RunGroup>& b,
                           bool took_turns, double margin) {
  std::set<std::string> varying = varying_settings(a);
  varying.merge(varying_settings(b));
  const auto match = [&](const RunGroup& first, const RunGroup& second) {
    const Json differing = differences(first.settings, second.settings);
    return std::none_of(differing.begin(), differing.end(),
                        [&](const Json& each) { return varying.contains(text_of(each["name"])); });
  };
  Comparisons result;
  std::set<const RunGroup*> matched;
  for (const auto& [first, second] : candidate_pairs(a, b, varying)) {
    if (!match(*first, *second)) continue;
    result.list.push_back({{"label", label_of(*second, varying)}});
    result.list.back().update(compare_pair(*first, *second, took_turns, margin));
    matched.insert({first, second});
  }
  if (result.list.empty()) {
    throw bad_input("no run of A agrees with one of B in {}; run both with the same lists",
                    fmt::join(varying, ", "));
  }
  for (const auto* side : {&a, &b}) {
    for (const RunGroup& group : *side) {
      if (matched.contains(&group)) continue;
      result.unmatched.push_back(
          fmt::format("{} is only in {}", label_of(group, varying), side == &a ? "A" : "B"));
    }
  }
  return result;
}

Table comparison_table(const Json& comparisons) {
  Table table{{"", "A images/sec", "B images/sec", "runs", "B over A", "95% interval", "B is"}};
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
