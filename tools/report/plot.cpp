#include "tools/report/plot.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "tools/report/html.h"

namespace enginebench::report {
namespace {

constexpr const char* kColours[Series::kColours + 1] = {"#3478c2", "#d2691e", "#2e9e6b", "#b0479b",
                                                        "#a38a12", "#2aa1b3", "#8a94a0"};
constexpr double kSecondsOfADay = 86400;

// 1, 2 or 5 times a power of ten, of which about five span the range.
double tick_for(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / 5)));
  for (const double factor : {1, 2, 5}) {
    if (range / (factor * power) <= 6) return factor * power;
  }
  return 10 * power;
}

bool is_drawable(double value, Scale scale) {
  if (scale == Scale::days) return value >= 0 && value < 1e6;
  return std::abs(value) < 1e30 && (scale != Scale::logarithmic || value > 1e-30);
}

class PlotAxis {
 public:
  explicit PlotAxis(Scale scale) : scale_(scale) {
    if (scale == Scale::linear || scale == Scale::count) low_ = high_ = 0;
  }

  void include(double value) {
    low_ = std::min(low_, mapped(value));
    high_ = std::max(high_, mapped(value));
  }

  // After the last value.
  void settle(bool ends_on_ticks) {
    constexpr double kMinute = 1.0 / 1440;
    if (high_ - low_ < (scale_ == Scale::days ? kMinute : 1e-30))
      high_ = low_ + (scale_ == Scale::days ? kMinute : 1);
    tick_ = tick_for(high_ - low_);
    if (scale_ != Scale::linear) tick_ = std::max(tick_, 1.0);
    if (scale_ == Scale::days || (!ends_on_ticks && scale_ != Scale::logarithmic)) return;
    const double step = scale_ == Scale::logarithmic ? 0.25 : tick_;
    low_ = std::floor(low_ / step) * step;
    high_ = std::ceil(high_ / step) * step;
  }

  double percent(double value) const { return 100 * (mapped(value) - low_) / (high_ - low_); }

  // Each with its text.
  std::vector<std::pair<double, std::string>> ticks() const {
    if (scale_ == Scale::days) return {{low_, date(low_)}, {high_, date(high_)}};
    std::vector<std::pair<double, std::string>> all;
    for (auto i = static_cast<int>(std::ceil(low_ / tick_ - 1e-9));
         i * tick_ <= high_ + 1e-9 * tick_; ++i) {
      const double value = scale_ == Scale::logarithmic ? std::pow(10, i * tick_) : i * tick_;
      all.emplace_back(value, std::abs(value) >= 1e6   ? fmt::format("{:g}M", value / 1e6)
                              : std::abs(value) >= 1e4 ? fmt::format("{:g}k", value / 1e3)
                                                       : fmt::format("{:g}", value));
    }
    return all;
  }

 private:
  double mapped(double value) const {
    return scale_ == Scale::logarithmic ? std::log10(value) : value;
  }
  std::string date(double days) const {
    const std::tm time = fmt::gmtime(static_cast<std::time_t>(days * kSecondsOfADay));
    return high_ - low_ < 2 ? fmt::format("{:%F %R}", time) : fmt::format("{:%F}", time);
  }

  Scale scale_;
  double low_ = HUGE_VAL;
  double high_ = -HUGE_VAL;
  double tick_ = 1;
};

// The lowest and the highest of each stretch stay, so that no spike is lost.
void thin(std::vector<std::pair<double, double>>& points) {
  constexpr size_t kStretches = 400;
  if (points.size() <= 2 * kStretches) return;
  std::vector<std::pair<double, double>> kept;
  for (size_t i = 0; i < kStretches; ++i) {
    const size_t first = points.size() * i / kStretches;
    const auto stretch =
        std::span(points).subspan(first, points.size() * (i + 1) / kStretches - first);
    const auto [low, high] = std::ranges::minmax(stretch, {}, &std::pair<double, double>::second);
    kept.insert(kept.end(), {std::min(low, high), std::max(low, high)});
  }
  points = kept;
}

// The shapes fill the <svg> that they are put in, and the axes' text lies outside it.
class PlotDrawing {
 public:
  explicit PlotDrawing(Plot plot) : plot_(std::move(plot)), x_(plot_.x_scale), y_(plot_.y_scale) {
    for (size_t i = 0; i < plot_.series.size(); ++i) {
      Series& series = plot_.series[i];
      if (series.colour < 0) series.colour = std::min(static_cast<int>(i), Series::kGrey);
      if (series.mark == Series::Mark::line) {
        std::erase_if(series.points, [&](const auto& point) { return !can_draw(point); });
        thin(series.points);
      }
      for (const auto& point : series.points) {
        if (!can_draw(point)) continue;
        x_.include(point.first);
        y_.include(point.second);
      }
    }
    std::erase_if(plot_.series, [&](const Series& series) {
      return std::ranges::none_of(series.points,
                                  [&](const auto& point) { return can_draw(point); });
    });
    if (is_empty()) return;
    x_.settle(false);
    y_.settle(true);
  }

  bool is_empty() const { return plot_.series.empty(); }
  const Plot& plot() const { return plot_; }

  std::string shapes() const {
    if (is_empty()) return "";
    std::string svg;
    for (const auto& [value, text] : y_.ticks()) {
      svg += fmt::format(
          "<line x2=\"100%\" y1=\"{0:.2f}%\" y2=\"{0:.2f}%\" class=\"grid\"/><text x=\"-6\" "
          "y=\"{0:.2f}%\" dy=\"4\" text-anchor=\"end\">{1}</text>\n",
          100 - y_.percent(value), text);
    }
    for (const auto& [value, text] : x_.ticks()) {
      const double at = x_.percent(value);
      svg +=
          fmt::format("<text x=\"{:.2f}%\" y=\"100%\" dy=\"17\" text-anchor=\"{}\">{}</text>\n", at,
                      plot_.x_scale != Scale::days ? "middle"
                      : at < 50                    ? "start"
                                                   : "end",
                      text);
    }
    svg += fmt::format("<text x=\"50%\" y=\"100%\" dy=\"34\" text-anchor=\"middle\">{}</text>\n",
                       escaped(plot_.x_name));
    // The first lies on top.
    for (auto series = plot_.series.rbegin(); series != plot_.series.rend(); ++series)
      svg += line_of(*series) + dots_of(*series);
    return svg;
  }

 private:
  bool can_draw(const std::pair<double, double>& point) const {
    return is_drawable(point.first, plot_.x_scale) && is_drawable(point.second, plot_.y_scale);
  }

  // A polyline takes no percentages, so it gets a frame that stretches.
  std::string line_of(const Series& series) const {
    if (series.mark == Series::Mark::dots) return "";
    std::string points;
    for (const auto& point : series.points) {
      if (can_draw(point))
        points += fmt::format("{:.1f},{:.1f} ", 6.4 * x_.percent(point.first),
                              240 - 2.4 * y_.percent(point.second));
    }
    return fmt::format(
        "<svg viewBox=\"0 0 640 240\" preserveAspectRatio=\"none\" overflow=\"visible\"><polyline "
        "points=\"{}\" fill=\"none\" stroke=\"{}\" "
        "stroke-width=\"1.6\" stroke-linejoin=\"round\" "
        "vector-effect=\"non-scaling-stroke\"{}/></svg>\n",
        points, kColours[series.colour],
        series.mark == Series::Mark::dashes ? " stroke-dasharray=\"5 4\"" : "");
  }

  // A plain line has one at its end, so that a single point shows.
  std::string dots_of(const Series& series) const {
    if (series.mark == Series::Mark::dashes) return "";
    std::string svg;
    for (size_t i = series.mark == Series::Mark::line ? series.points.size() - 1 : 0;
         i < series.points.size(); ++i) {
      if (!can_draw(series.points[i])) continue;
      svg += fmt::format(
          "<circle cx=\"{:.2f}%\" cy=\"{:.2f}%\" r=\"{:.1f}\" fill=\"{}\" "
          "fill-opacity=\".75\">{}</circle>\n",
          x_.percent(series.points[i].first), 100 - y_.percent(series.points[i].second),
          i < series.radii.size() ? series.radii[i] : 3.5, kColours[series.colour],
          i < series.tips.size() ? element("title", series.tips[i]) : "");
    }
    return svg;
  }

  Plot plot_;
  PlotAxis x_;
  PlotAxis y_;
};

}  // namespace

std::string plot_html(Plot plot) {
  const PlotDrawing drawing(std::move(plot));
  if (drawing.is_empty()) return "";
  std::string legend;
  for (const Series& series : drawing.plot().series) {
    if (!series.name.empty())
      legend += fmt::format("<span><i style=\"background:{}\"></i>{}</span> ",
                            kColours[series.colour], escaped(series.name));
  }
  return fmt::format(
      "{}\n<div class=\"legend\">{}</div><div class=\"plot\"><svg role=\"img\" "
      "aria-label=\"{}\">\n{}</svg></div>\n",
      element("h3", drawing.plot().title), legend, escaped(drawing.plot().title), drawing.shapes());
}

std::string plot_svg(Plot plot) {
  const PlotDrawing drawing(std::move(plot));
  std::string legend;
  for (const Series& series : drawing.plot().series)
    legend += fmt::format("<tspan dx=\"16\" fill=\"{}\">{}</tspan>", kColours[series.colour],
                          escaped(series.name));
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 340" width="720" height="340" font-family="sans-serif" font-size="13" fill="#1c2430">
<style>.grid {{ stroke: #dde2e8; }}</style><rect width="720" height="340" fill="#fff"/>
<text x="60" y="30" font-weight="bold">{}</text><text x="700" y="30" text-anchor="end">{}</text>
<svg x="60" y="50" width="640" height="240" overflow="visible">
{}</svg></svg>
)",
      escaped(drawing.plot().title), legend, drawing.shapes());
}

}  // namespace enginebench::report
