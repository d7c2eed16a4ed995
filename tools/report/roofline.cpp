#include "tools/report/roofline.h"

#include <cmath>

#include "tools/doctor/roofs.h"
#include "tools/report/charts.h"
#include "tools/report/html.h"
#include "tools/report/plot.h"
#include "tools/results/result_file.h"

namespace enginebench::report {
namespace {

enum class Limit { arithmetic, memory, neither };
constexpr std::array<const char*, 3> kLimitNames = {"arithmetic", "memory", "neither"};

// The roof that it needs more time for, unless it takes far longer than either explains.
Limit limit_of(const OpTiming& work, const doctor::Roofs& roofs) {
  constexpr double kLeastShare = 0.3;
  const double computing = static_cast<double>(work.flops) / roofs.gflops / 1e9;
  const double moving = static_cast<double>(work.bytes) / roofs.gb_per_sec / 1e9;
  if (std::max(computing, moving) < kLeastShare * work.seconds) return Limit::neither;
  return computing >= moving ? Limit::arithmetic : Limit::memory;
}

std::string roofline_html(const std::vector<OpTiming>& profile, const doctor::Roofs& roofs) {
  double total = 0;
  std::array<double, 3> seconds{};
  for (const OpTiming& work : profile) {
    total += work.seconds;
    seconds[static_cast<size_t>(limit_of(work, roofs))] += work.seconds;
  }
  if (total <= 0) return "";
  Plot plot{
      "Roofline, in GFLOP/s", "FLOP for each byte", {}, Scale::logarithmic, Scale::logarithmic};
  for (const char* name : kLimitNames)
    plot.series.push_back({fmt::format("limited by {}", name), {}, Series::Mark::dots});
  const double ridge = roofs.gflops / roofs.gb_per_sec;
  double left = ridge / 10;
  double right = ridge * 10;
  for (const OpTiming& work : profile) {
    if (work.flops <= 0 || work.bytes <= 0 || work.seconds <= 0) continue;
    const double intensity = static_cast<double>(work.flops) / static_cast<double>(work.bytes);
    Series& series = plot.series[static_cast<size_t>(limit_of(work, roofs))];
    series.points.emplace_back(intensity, static_cast<double>(work.flops) / work.seconds / 1e9);
    series.tips.push_back(
        fmt::format("{} {}: {} ms", work.layer, work.op, format_figure(1e3 * work.seconds)));
    series.radii.push_back(2 + 14 * std::sqrt(std::min(work.seconds / total, 1.0)));
    left = std::min(left, intensity);
    right = std::max(right, intensity);
  }
  plot.series.push_back(
      {fmt::format("the roofs: {} GB/s and {} GFLOP/s", format_figure(roofs.gb_per_sec),
                   format_figure(roofs.gflops)),
       {{left, left * roofs.gb_per_sec}, {ridge, roofs.gflops}, {right, roofs.gflops}},
       Series::Mark::dashes,
       Series::kGrey});
  return plot_html(plot) +
         element("p", fmt::format("Of the step's time, {:.0f}% is limited by arithmetic, {:.0f}% "
                                  "by memory, and {:.0f}% by neither.",
                                  100 * seconds[0] / total, 100 * seconds[1] / total,
                                  100 * seconds[2] / total)) +
         element("p",
                 "Each dot is a layer's product, and grows with its time. Caches and Winograd's "
                 "savings lift some above the roofs. "
                 "Operations without a product are in the table.",
                 "soft");
}

}  // namespace

std::string profile_html(const Json& run) {
  constexpr size_t kMostBars = 15;
  std::vector<OpTiming> profile;
  for (const Json& each : run.value("profile", Json::array())) {
    const auto count = [&](const char* key) {
      return static_cast<int64_t>(std::clamp(each.value(key, 0.0), 0.0, 1e18));
    };
    profile.push_back({text_of(each.at("layer")), text_of(each.at("op")),
                       text_of(each.at("kernel")), count("flops"), count("bytes"),
                       each.at("seconds").get<double>()});
  }
  if (profile.empty()) return "";
  std::optional<doctor::Roofs> roofs;
  if (run.contains("roofline"))
    roofs = {run["roofline"].at("gflops").get<double>(),
             run["roofline"].at("gb_per_sec").get<double>()};

  std::vector<Bar> bars;
  Table table{{"layer", "operation", "ms", "GFLOP/s", "kernel"}};
  if (roofs) table.header.insert(table.header.end(), {"GB/s", "limited by"});
  for (const OpTiming& work : profile) {
    const auto rate = [&](int64_t amount) {
      return amount > 0 ? format_figure(static_cast<double>(amount) / work.seconds / 1e9) : "";
    };
    Table::Row& row = table.rows.emplace_back(Table::Row{
        work.layer, work.op, format_figure(1e3 * work.seconds), rate(work.flops), work.kernel});
    if (roofs)
      row.insert(
          row.end(),
          {rate(work.bytes),
           work.seconds > 0 ? kLimitNames[static_cast<size_t>(limit_of(work, *roofs))] : ""});
    bars.push_back(
        {fmt::format("{} {}{}", work.layer, work.op, roofs ? " (" + row.back() + ")" : ""),
         {1e3 * work.seconds}});
  }
  std::ranges::stable_sort(bars, std::greater(), [](const Bar& bar) { return bar.estimate.value; });
  bars.resize(std::min(bars.size(), kMostBars));
  return (roofs ? roofline_html(profile, *roofs) : "") +
         bar_chart("The slowest operations, in ms a step", bars) +
         folded("All operations", table_html(table));
}

}  // namespace enginebench::report
