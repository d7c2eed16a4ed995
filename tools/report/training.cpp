#include "tools/report/training.h"

#include <cmath>

#include "tools/report/html.h"
#include "tools/report/plot.h"
#include "tools/results/result_file.h"

namespace enginebench::report {
namespace {

Series curve(const std::string& name, const Json& epochs, const char* key) {
  Series series{name};
  for (const Json& epoch : epochs) {
    if (epoch.value(key, Json()).is_null()) continue;
    series.points.emplace_back(
        epoch.value("epoch", 1.0 + static_cast<double>(series.points.size())),
        epoch[key].get<double>());
  }
  return series;
}

Plot loss_plot(const std::string& title, const Json& epochs, std::optional<double> constant_loss) {
  Plot plot{
      title, "epoch", {curve("training", epochs, "loss"), curve("validation", epochs, "val_loss")}};
  if (constant_loss && !plot.series[0].points.empty()) {
    plot.series.push_back(
        {"a constant answer",
         {{0, *constant_loss}, {plot.series[0].points.back().first, *constant_loss}},
         Series::Mark::dashes,
         Series::kGrey});
  }
  if (const auto& scores = plot.series[1].points; !scores.empty())
    plot.series.push_back({"best",
                           {std::ranges::min(scores, {}, &std::pair<double, double>::second)},
                           Series::Mark::dots,
                           2,
                           {},
                           {6}});
  return plot;
}

std::string control_html(const Json& records, const std::string& control,
                         const std::string& title) {
  Series pilot{"pilot"};
  Series driver{"recorded", {}, Series::Mark::line, Series::kGrey};
  double error = 0;
  double sum = 0;
  for (const Json& record : records) {
    const auto [place, answer] = pilot.points.emplace_back(static_cast<double>(pilot.points.size()),
                                                           record.at(control).get<double>());
    if (!record.contains("recorded_" + control)) continue;
    const double recorded =
        driver.points.emplace_back(place, record["recorded_" + control].get<double>()).second;
    error += std::abs(answer - recorded);
    sum += recorded;
  }
  const auto count = static_cast<double>(driver.points.size());
  double constant_error = 0;
  for (const auto& [place, recorded] : driver.points)
    constant_error += std::abs(recorded - sum / count);
  std::string html = plot_html({title, "record", {pilot, driver}});
  if (count == 0) return html;
  return html + element("p", fmt::format("The pilot is off by {:.3f} on average. Always giving the "
                                         "mean would be off by {:.3f}.",
                                         error / count, constant_error / count));
}

std::string frame_html(const Json& frame) {
  const std::string image = text_of(frame.at("image_base64"));
  const auto is_base64 = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '+' || letter == '/' || letter == '=';
  };
  const std::string name = text_of(frame.at("file"));
  std::string html = "<figure>";
  if (!image.empty() && std::ranges::all_of(image, is_base64))
    html += fmt::format("<img src=\"data:image/jpeg;base64,{}\" alt=\"{}\">", image, escaped(name));
  html += "<figcaption>";
  for (const std::string control : {"steering", "throttle"}) {
    html += element(
        "div", fmt::format("{} {:.2f}, recorded {:.2f}", control, frame.at(control).get<double>(),
                           frame.at("recorded_" + control).get<double>()));
  }
  return html + element("div", name, "soft") + "</figcaption></figure>\n";
}

}  // namespace

std::string training_html(const Json& result) {
  const Json& epochs = result.at("epochs");
  const Json constant = result.value("constant_val_loss", Json());
  return plot_html(
             loss_plot("Loss", result.value("history", epochs),
                       constant.is_null() ? std::nullopt : std::optional(constant.get<double>()))) +
         plot_html({"Validation accuracy", "epoch", {curve("", epochs, "val_accuracy")}}) +
         (epochs.empty() ? "" : folded("Epochs", table_html(table_of(epochs))));
}

std::string loss_picture(const std::string& model, const Json& history,
                         std::optional<double> constant_loss) {
  return plot_svg(loss_plot("Loss of " + model, history, constant_loss));
}

std::string pilot_html(const Json& result) {
  if (!result.contains("records")) return "";
  std::string html = control_html(result["records"], "steering", "Steering") +
                     control_html(result["records"], "throttle", "Throttle");
  if (!result.contains("worst_frames")) return html;
  std::string frames;
  for (const Json& frame : result["worst_frames"]) frames += frame_html(frame);
  return html + element("h3", "The worst frames") +
         element("p",
                 "Here the pilot is furthest from the driver. If the driver was wrong, delete "
                 "those records.",
                 "soft") +
         "<div class=\"frames\">" + frames + "</div>\n";
}

}  // namespace enginebench::report
