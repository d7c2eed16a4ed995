#include "tools/report/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/report/html.h"

namespace enginebench::report {
namespace {

constexpr double kWidth = 900;

std::string framed(const std::string& title, double height, const std::string& shapes) {
  return fmt::format("{}\n<svg viewBox=\"0 0 {} {}\" role=\"img\" aria-label=\"{}\">\n{}</svg>\n",
                     element("h3", title), kWidth, height, escaped(title), shapes);
}

std::string label(double x, double y, std::string_view anchor, std::string_view text,
                  std::string_view css_class = "") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" class=\"{}\">{}</text>\n",
                     x, y + 4.5, anchor, css_class, escaped(text));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view css_class) {
  return fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" class=\"{}\"/>\n", x1, y1, x2, y2,
                     css_class);
}

// 1, 2 or 5 times a power of ten, of which about five span the range.
double tick_for(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / 5)));
  for (const double factor : {1, 2, 5}) {
    if (range / (factor * power) <= 6) return factor * power;
  }
  return 10 * power;
}

bool is_drawable(double value) { return value >= 0 && value < 1e30; }

// The lowest and the highest of each stretch stay, so that no spike is lost.
void thin(Series& series) {
  constexpr size_t kStretches = 400;
  auto& points = series.points;
  std::erase_if(points, [](const auto& point) {
    return !is_drawable(point.first) || !is_drawable(point.second);
  });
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

}  // namespace

std::string bar_chart(const std::string& title, const std::vector<Bar>& bars, double mark) {
  constexpr double kRow = 24;
  constexpr double kLetter = 7.2;
  double longest = 0;
  double largest = mark;
  for (const Bar& bar : bars) {
    longest = std::max(longest, kLetter * static_cast<double>(bar.label.size()));
    // An interval from two runs can be so wide that it would flatten the bars.
    const double high = bar.estimate.interval ? bar.estimate.interval->high : 0;
    largest = std::max({largest, bar.estimate.value, std::min(high, 1.5 * bar.estimate.value)});
  }
  if (bars.empty() || !is_drawable(largest) || largest == 0) return "";
  const double left = std::min(longest, kWidth / 2) + 12;
  const auto x_of = [&](double value) {
    return left + std::clamp(value / largest, 0.0, 1.0) * (kWidth - left - 70);
  };

  std::string shapes;
  double y = kRow / 2;
  for (const Bar& bar : bars) {
    double end = x_of(bar.estimate.value);
    shapes += label(left - 8, y, "end", bar.label);
    shapes += fmt::format("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"16\"/>\n",
                          left, y - 8, end - left);
    if (const auto& interval = bar.estimate.interval) {
      end = x_of(interval->high);
      shapes +=
          fmt::format("<path d=\"M{0:.1f} {1:.1f}v10m0 -5H{2:.1f}m0 -5v10\" class=\"interval\"/>\n",
                      x_of(interval->low), y - 5, end);
    }
    shapes += label(end + 6, y, "start", format_figure(bar.estimate.value));
    y += kRow;
  }
  const double height = y - kRow / 2;
  if (mark > 0) shapes += line(x_of(mark), 0, x_of(mark), height, "mark");
  return framed(title, height, shapes);
}

std::string line_chart(const std::string& title, const std::string& x_name,
                       std::vector<Series> series) {
  constexpr double kLeft = 56;
  constexpr double kTop = 22;
  constexpr double kBottom = 170;
  constexpr double kRight = kWidth - 20;
  double x_most = 0;
  double y_most = 0;
  for (Series& each : series) {
    thin(each);
    for (const auto& [x, y] : each.points) {
      x_most = std::max(x_most, x);
      y_most = std::max(y_most, y);
    }
  }
  if (x_most < 1) return "";
  if (y_most < 1e-30) y_most = 1;
  const double y_tick = tick_for(y_most);
  const double x_tick = std::max(tick_for(x_most), 1.0);
  const int y_ticks = static_cast<int>(std::ceil(y_most / y_tick));
  const auto x_of = [&](double x) { return kLeft + x / x_most * (kRight - kLeft); };
  const auto y_of = [&](double y) { return kBottom - y / (y_ticks * y_tick) * (kBottom - kTop); };

  std::string shapes = label((kLeft + kRight) / 2, kBottom + 30, "middle", x_name);
  for (int i = 0; i <= y_ticks; ++i) {
    shapes += line(kLeft, y_of(i * y_tick), kRight, y_of(i * y_tick), "grid");
    shapes += label(kLeft - 8, y_of(i * y_tick), "end", fmt::format("{:g}", i * y_tick));
  }
  for (int i = 0; i * x_tick <= x_most; ++i)
    shapes += label(x_of(i * x_tick), kBottom + 13, "middle", fmt::format("{:g}", i * x_tick));
  for (size_t i = 0; i < series.size(); ++i) {
    if (series[i].points.empty()) continue;
    const std::string css_class = fmt::format("s{}", i);
    std::string points;
    for (const auto& [x, y] : series[i].points)
      points += fmt::format("{:.1f},{:.1f} ", x_of(x), y_of(y));
    const auto [x, y] = series[i].points.back();
    shapes += fmt::format(
        "<polyline points=\"{0}\" class=\"{1}\"/><circle cx=\"{2:.1f}\" cy=\"{3:.1f}\" r=\"3\" "
        "class=\"{1}\"/>\n",
        points, css_class, x_of(x), y_of(y));
    shapes += label(kRight - 100 * static_cast<double>(series.size() - 1 - i), 8, "end",
                    series[i].name, css_class);
  }
  return framed(title, kBottom + 40, shapes);
}

std::string confusion_chart(const std::vector<std::string>& names,
                            const std::vector<std::vector<double>>& counts) {
  constexpr size_t kMostLetters = 24;
  constexpr double kLetterWidth = 7.5;
  constexpr double kTitle = 24;
  if (names.empty()) return "";
  const auto size = static_cast<double>(names.size());
  const size_t letters =
      std::min(std::ranges::max(names, {}, &std::string::size).size(), kMostLetters);
  const double margin = kTitle + 12 + kLetterWidth * static_cast<double>(letters);
  const double cell = std::min((kWidth - margin) / size, 56.0);
  const auto centre = [&](size_t index) {
    return margin + (static_cast<double>(index) + 0.5) * cell;
  };
  const auto upwards = [](double x, double y, std::string_view anchor, std::string_view text) {
    return fmt::format("<g transform=\"rotate(-90 {:.1f} {:.1f})\">{}</g>", x, y,
                       label(x, y, anchor, text));
  };
  const double middle = margin + size * cell / 2;
  std::string shapes = label(middle, 8, "middle", "ANSWER") + upwards(8, middle, "middle", "LABEL");
  for (size_t row = 0; row < names.size(); ++row) {
    if (cell >= 12) {
      const std::string name = fmt::format("{:.{}}", names[row], kMostLetters);
      shapes += label(margin - 8, centre(row), "end", name) +
                upwards(centre(row), margin - 8, "start", name);
    }
    const double total = std::accumulate(counts.at(row).begin(), counts.at(row).end(), 0.0);
    for (size_t column = 0; column < names.size(); ++column) {
      const double count = counts.at(row).at(column);
      if (count <= 0) continue;
      shapes += fmt::format(
          "<g>{}<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" class=\"s{}\" "
          "fill-opacity=\"{:.2f}\"/>{}</g>\n",
          element("title", fmt::format("{} taken for {}: {}", names[row], names[column], count)),
          centre(column) - cell / 2, centre(row) - cell / 2, cell, cell, row == column ? 0 : 1,
          0.08 + 0.52 * std::sqrt(count / total),
          cell >= 26 ? label(centre(column), centre(row), "middle", fmt::format("{}", count)) : "");
    }
  }
  const double end = margin + size * cell;
  for (size_t i = 0; cell >= 12 && i <= names.size(); ++i) {
    const double at = centre(i) - cell / 2;
    shapes += line(margin, at, end, at, "grid") + line(at, margin, at, end, "grid");
  }
  return framed("Confusion matrix", end + 1, shapes);
}

}  // namespace enginebench::report
