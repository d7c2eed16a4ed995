#include "tools/report/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/report/html.h"

namespace enginebench::report {
namespace {

constexpr double kWidth = 890;

std::string label(double x, double y, std::string_view anchor, std::string_view text,
                  std::string_view css_class = "") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" class=\"{}\">{}</text>\n",
                     x, y + 4.5, anchor, css_class, escaped(text));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view css_class) {
  return fmt::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" class=\"{}\"/>\n", x1, y1, x2, y2,
                     css_class);
}

}  // namespace

std::string bar_chart(const std::string& title, const std::vector<Bar>& bars, double mark) {
  double largest = mark;
  for (const Bar& bar : bars) {
    // An interval from two runs can be so wide that it would flatten the bars.
    const double high = bar.estimate.interval ? bar.estimate.interval->high : 0;
    largest = std::max({largest, bar.estimate.value, std::min(high, 1.5 * bar.estimate.value)});
  }
  if (bars.empty() || largest <= 0 || largest >= 1e30) return "";
  const auto place = [&](double value) {
    return fmt::format("{:.2f}%", 99 * std::clamp(value / largest, 0.0, 1.0));
  };
  const auto stroke = [&](double from, double to, int top, int bottom, std::string_view css_class) {
    return fmt::format(R"(<line x1="{}" x2="{}" y1="{}" y2="{}" class="{}"/>)", place(from),
                       place(to), top, bottom, css_class);
  };

  std::string rows;
  for (const auto& [name, estimate, is_odd] : bars) {
    std::string shapes = fmt::format(R"(<rect width="{}" height="16" class="{}"/>)",
                                     place(estimate.value), is_odd ? "odd" : "");
    if (estimate.interval) {
      const auto [low, high] = *estimate.interval;
      shapes += stroke(low, high, 8, 8, "interval") + stroke(low, low, 3, 13, "interval");
      if (high <= largest) shapes += stroke(high, high, 3, 13, "interval");
    }
    if (mark > 0) shapes += stroke(mark, mark, 0, 16, "mark");
    rows += fmt::format("{}<svg aria-hidden=\"true\">{}</svg>{}\n", element("span", name, "name"),
                        shapes, element("span", format_figure(estimate.value), "number"));
  }
  return fmt::format("{}\n<div class=\"bars\">\n{}</div>\n", element("h3", title), rows);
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
  // It keeps its size, and scrolls where that does not fit.
  return fmt::format(
      "{0}\n<div class=\"table\"><svg width=\"{1:.0f}\" height=\"{1:.0f}\" role=\"img\" "
      "aria-label=\"Confusion matrix\">\n{2}</svg></div>\n",
      element("h3", "Confusion matrix"), end + 1, shapes);
}

}  // namespace enginebench::report
