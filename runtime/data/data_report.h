#pragma once

#include <map>
#include <string>
#include <vector>

namespace enginebench {

// What was wrong or remarkable in the data, counted by kind.
class DataReport {
 public:
  // A record that is left out.
  void skip(const std::string& kind, const std::string& example) { add(skipped_, kind, example); }
  // Anything else, as a sentence.
  void remark(const std::string& kind, const std::string& example) { add(remarks_, kind, example); }

  std::map<std::string, int64_t> skipped_by_kind() const;
  int64_t skipped() const;
  // A sentence for each kind that has come up since the last call.
  std::vector<std::string> take_news();

 private:
  struct Tally {
    int64_t total = 0;
    int64_t new_ones = 0;
    std::string example;
  };
  using Tallies = std::map<std::string, Tally>;
  static void add(Tallies& tallies, const std::string& kind, const std::string& example);

  Tallies skipped_;
  Tallies remarks_;
};

}  // namespace enginebench
