#include "tools/report/story.h"

#include "runtime/data/data_report.h"
#include "tools/report/charts.h"
#include "tools/report/html.h"
#include "tools/report/plot.h"

namespace enginebench::report {
namespace {

// Empty if there is nothing short to say.
std::string gist_of(const Json& result) {
  const Json& command = result.at("command");
  const std::string model = text_of(result.value("model", Json()));
  if (command == "doctor") return text_of(result.at("verdict"));
  if (command == "verify")
    return fmt::format("{} cases passed, and {} failed.", text_of(result.at("passed")),
                       text_of(result.at("failed")));
  if (command == "eval" && result.value("loss", Json()).is_number()) {
    return fmt::format("{} has a loss of {}{}.", model, format_figure(result["loss"]),
                       result.contains("accuracy")
                           ? " and an accuracy of " + format_figure(result["accuracy"])
                           : "");
  }
  std::string gist;
  if (command == "train") {
    double best = INFINITY;
    for (const Json& epoch : result.value("history", result.at("epochs"))) {
      if (!epoch.value("val_loss", Json()).is_null())
        best = std::min(best, epoch["val_loss"].get<double>());
    }
    if (std::isfinite(best))
      gist = fmt::format("{} reached a validation loss of {}.", model, format_figure(best));
  }
  for (const Json& each : command == "compare" ? result.at("comparisons") : Json::array())
    gist += fmt::format("{}: B is {} ({:.2f} times A). ", text_of(each.at("label")),
                        text_of(each.at("verdict")), each.at("ratio").get<double>());
  return gist;
}

std::string ranking_html(const std::string& measure, const std::vector<Reading>& readings) {
  const std::vector<const Reading*> latest = latest_readings(readings);
  if (latest.size() < 2) return "";
  std::vector<Bar> bars;
  bars.reserve(latest.size());
  for (const Reading* reading : latest)
    bars.push_back({fmt::format("{} ({}{})", reading->name, reading->setup,
                                reading->trouble.empty() ? "" : "; with a warning"),
                    reading->estimate, reading->is_slow});
  return bar_chart(measure + ", with 95% intervals where runs were repeated", bars);
}

// A name that comes again is one host. Results with names of their own, such as those of each
// night, are joined by their hardware.
std::string history_html(const std::string& measure, const std::vector<Reading>& readings) {
  std::map<std::string, int> times_named;
  for (const Reading& reading : readings) ++times_named[reading.name];
  std::map<std::string, Series> lines;
  std::set<std::string> odd;
  for (const Reading& reading : readings) {
    if (!reading.day) continue;
    const std::string& name = times_named[reading.name] > 1 ? reading.name : reading.setup;
    lines[name].points.emplace_back(*reading.day, reading.estimate.value);
    lines[name].tips.push_back(
        fmt::format("{}: {}", reading.name, format_figure(reading.estimate.value)));
    if (!reading.oddity.empty()) odd.insert(name);
  }
  Plot plot{measure + ", by date", "UTC", {}, Scale::days};
  bool tells_of_time = false;
  for (auto& [name, series] : lines) {
    tells_of_time |= times_named.contains(name) ||
                     series.points.back().first - series.points.front().first > 0.5;
    series.name = name;
    series.mark = Series::Mark::line_with_dots;
    plot.series.push_back(std::move(series));
  }
  // The colours go to those that stand out.
  std::ranges::stable_partition(plot.series,
                                [&](const Series& series) { return odd.contains(series.name); });
  for (size_t i = Series::kColours; i < plot.series.size(); ++i)
    plot.series[i].name =
        i == Series::kColours ? counted(std::ssize(plot.series) - Series::kColours, "other") : "";
  return tells_of_time ? plot_html(std::move(plot)) : "";
}

}  // namespace

void Story::add(const Json& result, const std::string& name) {
  ++results_;
  add_readings(result, name.substr(0, name.rfind('.')), readings_);
  if (const std::string date = text_of(result.value("date", Json())); !date.empty())
    days_.insert(date.substr(0, 10));
  if (result.at("command") == "score" && result.at("training_score").is_null())
    alarms_.push_back(name + " has no score, as its host computes a wrong result.");
  if (result.value("busy_host", false)) remarks_.push_back(name + " was taken on a busy host.");
  if (result.contains("gate")) {
    const bool passed = result["gate"].at("passed").get<bool>();
    (passed ? remarks_ : alarms_)
        .push_back(fmt::format("{}: the gate {}{}.", name, passed ? "passed" : "failed",
                               result["gate"].at("decided") == true ? "" : ", but was undecided"));
  }
  if (const std::string gist = gist_of(result); !gist.empty())
    remarks_.push_back(fmt::format("{}: {}", name, gist));
}

std::string Story::summary_html() const {
  std::string items;
  for (const std::string& alarm : alarms_) items += element("li", alarm, "odd");
  std::string rankings;
  for (const auto& [measure, readings] : readings_) {
    const std::vector<const Reading*> latest = latest_readings(readings);
    for (const Reading* each : latest) {
      if (each->oddity.empty()) continue;
      const std::string& usual_setup = latest[latest.size() / 2]->setup;
      items +=
          element("li",
                  fmt::format("{} is {} ({}).{}{}", each->name, each->oddity, measure,
                              each->setup == usual_setup ? "" : " It ran on " + each->setup + ".",
                              each->trouble.empty() ? "" : " It found that " + each->trouble + "."),
                  each->is_slow ? "odd" : "");
    }
    const auto figure_of = [](const Reading* reading) {
      return fmt::format("{} ({})", reading->name, format_figure(reading->estimate.value));
    };
    rankings +=
        element("li", latest.size() == 1
                          ? fmt::format("{}: {}.", measure, figure_of(latest.front()))
                          : fmt::format("{}: the best is {}, and the worst {}.", measure,
                                        figure_of(latest.front()), figure_of(latest.back())));
  }
  items += rankings;
  for (const std::string& remark : remarks_) items += element("li", remark);
  const std::string dates = days_.empty() ? ""
                            : days_.size() == 1
                                ? ", from " + *days_.begin()
                                : fmt::format(", from {} to {}", *days_.begin(), *days_.rbegin());
  return element("h2", "Summary") + element("p", counted(results_, "result") + dates, "soft") +
         "<ul>" + items + "</ul>\n";
}

std::string Story::html() {
  if (results_ < 2) return "";
  std::string charts;
  for (auto& [measure, readings] : readings_) {
    mark_oddities(readings);
    charts += ranking_html(measure, readings) + history_html(measure, readings);
  }
  return summary_html() + charts;
}

}  // namespace enginebench::report
