#pragma once

#include <set>

#include "tools/report/fleet.h"

namespace enginebench::report {

// The top of a page of many results: a summary, and charts that they share.
class Story {
 public:
  // `name` is what the page calls its file.
  void add(const Json& result, const std::string& name);
  std::string html();

 private:
  std::string summary_html() const;

  Readings readings_;
  std::vector<std::string> alarms_;
  std::vector<std::string> remarks_;  // on the results that share no chart
  std::set<std::string> days_;
  int64_t results_ = 0;
};

}  // namespace enginebench::report
