#pragma once

#include "tools/results/result_file.h"
#include "tools/results/table.h"
#include "tools/score/suite.h"

namespace enginebench::score {

// What has been found of each part of the suite, and the scores that follow from that.
class Scorecard {
 public:
  // With a verdict for each of kParts.
  explicit Scorecard(std::vector<Verdict> checks);

  // With bench's document for each of kParts.
  void add_round(const std::vector<Json>& runs);
  int64_t rounds() const { return std::ssize(parts_.front().rates); }

  // What shows that the device computes wrongly. With any, there is no score.
  const std::vector<std::string>& faults() const { return faults_; }
  // Whether many of the runs found other work on their cores.
  bool met_other_work() const;

  // The keys of a score's document that tell of the suite. A ceiling of 0 is unknown.
  Json to_json(double ceiling_gflops) const;

 private:
  struct Measured {
    Verdict check;
    std::vector<double> rates = {};
    double flops = 0;  // of one example
  };

  std::vector<Measured> parts_;
  std::vector<std::string> faults_;
  int64_t busy_runs_ = 0;
  int64_t peak_bytes_ = 0;
};

// These take a score's document.
Table parts_table(const Json& result);
// Such as "Training score:  209 (95% interval 204 to 214)", for each of the two.
std::vector<std::string> score_lines(const Json& result);

}  // namespace enginebench::score
