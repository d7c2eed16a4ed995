#include "tools/results/sweep.h"

#include <fmt/ranges.h>
#include <zlib.h>

#include <set>

#include "runtime/files/json_numbers.h"
#include "runtime/host/stop_signal.h"
#include "tools/results/child_process.h"
#include "tools/results/estimate_json.h"

namespace enginebench {
namespace {

// A checksum, as the arguments themselves may hold paths.
std::string id_of(std::vector<std::string> arguments) {
  std::ranges::stable_sort(arguments, {},
                           [](const std::string& word) { return word.substr(0, word.find('=')); });
  const std::string all = fmt::format("{}", fmt::join(arguments, "\n"));
  return fmt::format("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(all.data()), all.size()));
}

}  // namespace

Sweep::Sweep(std::vector<SweepRow> rows, int64_t repeats) : repeats_(repeats) {
  for (SweepRow& row : rows) {
    std::string id = id_of(row.arguments);
    rows_.push_back({std::move(row), std::move(id)});
  }
}

void Sweep::add_run(Row& row, Json run) {
  row.rates.push_back(run.at("images_per_sec").get<double>());
  if (row.first_run.is_null()) {
    row.workers = run.at("replicas").get<double>() * run.at("threads").get<double>();
    row.first_run = {{"model", run.at("model").get<std::string>()},
                     {"peak_memory_bytes", number_within<int64_t>(run.at("peak_memory_bytes"))}};
    if (run.contains("tokens_per_sec")) row.first_run["takes_tokens"] = true;
    if (run.contains("model_checksum"))
      row.first_run["model_checksum"] = run.at("model_checksum").get<std::string>();
  }
  run["row"] = row.id;
  runs_.push_back(std::move(run));
}

void Sweep::adopt(const Json& earlier, const std::string& name) {
  std::map<std::string, Row*> by_id;
  for (Row& row : rows_) by_id.emplace(row.id, &row);
  for (const Json& run : earlier.at("runs")) {
    Row* row = by_id[text_of(run.at("row"))];
    if (row == nullptr) {
      throw bad_input(
          "{} holds runs with other flags, which would be lost; give the same flags (a "
          "list may grow), or another --json",
          name);
    }
    add_run(*row, run);
  }
}

void Sweep::run(const std::string& program, const Observer& observer) {
  std::set<std::string> warnings;
  for (int64_t repeat = 0; repeat < repeats_; ++repeat) {
    for (size_t turn = 0; turn < rows_.size(); ++turn) {
      // Back and forth, so that no row always follows the same one.
      Row& row = rows_[repeat % 2 == 0 ? turn : rows_.size() - 1 - turn];
      if (row.failure || std::ssize(row.rates) > repeat) continue;
      std::vector<std::string> command{program, "bench", "--json=-"};
      command.insert(command.end(), row.arguments.begin(), row.arguments.end());
      const ChildResult child = run_child(command);
      if (stop_requested()) return;
      if (child.exit_code == 0) {
        add_run(row, parse_result(child.out, "a run's output"));
        for (const Json& warning : runs_.back().at("warnings")) {
          if (warnings.insert(text_of(warning.at("evidence"))).second)
            observer.warned(text_of(warning.at("evidence")));
        }
      } else {
        row.failure.emplace(child.failure_code(), child.failure());
      }
      observer.ran(static_cast<double>(repeat * rows_.size() + turn + 1) /
                   static_cast<double>(repeats_ * rows_.size()));
    }
  }
}

Json Sweep::rows_json() const {
  Json rows = Json::array();
  for (const Row& row : rows_) {
    Json json = {{"id", row.id}, {"flags", Json::object()}};
    for (const auto& [flag, value] : row.varied) json["flags"][flag] = without_folders(value);
    json["status"] = row.failure                        ? "failed"
                     : std::ssize(row.rates) < repeats_ ? "unfinished"
                                                        : "done";
    json["repeats"] = row.rates.size();
    if (row.failure) json["reason"] = without_folders(row.failure->what());
    if (!row.rates.empty()) {
      const auto baseline = std::ranges::find_if(rows_, [&](const Row& other) {
        return !other.rates.empty() && other.first_run["model"] == row.first_run["model"] &&
               other.first_run.value("model_checksum", "") ==
                   row.first_run.value("model_checksum", "");
      });
      json.update(row.first_run);
      put_estimate(json, "images_per_sec", estimate_rate(row.rates));
      put_estimate(json, "speedup",
                   &*baseline == &row ? Estimate{1} : paired_ratio(baseline->rates, row.rates));
      if (json["flags"].contains("num_gpus"))
        json["efficiency"] = json["speedup"].get<double>() * baseline->workers / row.workers;
    }
    rows.push_back(std::move(json));
  }
  return rows;
}

std::optional<ExitCode> Sweep::total_failure() const {
  const std::optional<Error>& failure = rows_.front().failure;
  return runs_.empty() && failure ? std::optional(failure->code()) : std::nullopt;
}

Table sweep_table(const Json& rows, bool for_programs) {
  Table table;
  for (const auto& flag : rows.at(0).at("flags").items()) table.header.push_back(flag.key());
  const Table::Row flags = table.header;
  const bool has_text = std::any_of(rows.begin(), rows.end(),
                                    [](const Json& row) { return row.contains("takes_tokens"); });
  const Table::Row titles = for_programs ? Table::Row{"images_per_sec",
                                                      "images_per_sec_low",
                                                      "images_per_sec_high",
                                                      "speedup",
                                                      "speedup_low",
                                                      "speedup_high",
                                                      "peak_mib",
                                                      "repeats",
                                                      "note"}
                                         : Table::Row{has_text ? "examples/sec" : "images/sec",
                                                      "95% interval",
                                                      "speed-up",
                                                      "95% interval",
                                                      "peak MiB",
                                                      "runs",
                                                      "note"};
  table.header.insert(table.header.end(), titles.begin(), titles.end());
  const bool scales = std::ranges::count(flags, "num_gpus") > 0;
  if (scales) table.header.insert(table.header.end() - 3, "efficiency");
  for (const Json& row : rows) {
    Table::Row& cells = table.rows.emplace_back();
    for (const std::string& flag : flags) cells.push_back(text_of(row.at("flags").at(flag)));
    const auto figure = [&](const std::string& key, double unit = 1) {
      if (!row.contains(key)) return std::string();
      const double value = row[key].get<double>() / unit;
      return for_programs ? fmt::format("{:.4f}", value) : format_figure(value);
    };
    for (const std::string key : {"images_per_sec", "speedup"}) {
      const std::string low = figure(key + "_low");
      const std::string high = figure(key + "_high");
      cells.push_back(figure(key));
      if (for_programs) {
        cells.insert(cells.end(), {low, high});
      } else {
        cells.push_back(low.empty() ? "" : fmt::format("{} to {}", low, high));
      }
    }
    if (scales)
      cells.push_back(for_programs || !row.contains("efficiency")
                          ? figure("efficiency")
                          : fmt::format("{:.0f}%", 100 * row["efficiency"].get<double>()));
    cells.push_back(figure("peak_memory_bytes", 1 << 20));
    cells.push_back(text_of(row.at("repeats")));
    cells.push_back(row.value("reason", row.at("status") == "done" ? "" : "unfinished"));
  }
  const auto has_note = [](const Table::Row& row) { return !row.back().empty(); };
  if (!for_programs && std::ranges::none_of(table.rows, has_note)) {
    table.header.pop_back();
    for (Table::Row& row : table.rows) row.pop_back();
  }
  return table;
}

}  // namespace enginebench
