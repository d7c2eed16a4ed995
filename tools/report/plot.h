#pragma once

#include <string>
#include <vector>

// Lines and dots between two axes. Places are shares of the width and text has a fixed size, so a
// plot is as legible on a phone as on a desk.
namespace enginebench::report {

struct Series {
  enum class Mark { line, dashes, line_with_dots, dots };
  static constexpr int kColours = 6;
  static constexpr int kGrey = kColours;

  std::string name;                                    // for the legend; it may be empty
  std::vector<std::pair<double, double>> points = {};  // of a line, from left to right
  Mark mark = Mark::line;
  int colour = -1;                     // by default its place among the series
  std::vector<std::string> tips = {};  // these two are for each dot
  std::vector<double> radii = {};
};

enum class Scale {
  linear,  // it includes 0
  count,   // the same, with whole ticks
  logarithmic,
  days,  // since 1970
};

struct Plot {
  std::string title;
  std::string x_name;
  std::vector<Series> series;
  Scale x_scale = Scale::count;
  Scale y_scale = Scale::linear;
};

// Under a heading. A plot with nothing to draw is left out.
std::string plot_html(Plot plot);
// As a file of its own.
std::string plot_svg(Plot plot);

}  // namespace enginebench::report
