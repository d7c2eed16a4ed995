#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/data/subset.h"

namespace enginebench {

// What a run understood of its data, and what it left out or found suspicious, counted by kind.
class DataReport {
 public:
  struct PartRead {
    Subset subset;
    bool is_whole;  // the data is not divided
    std::string origin;
    int64_t examples;
  };
  struct Class {
    std::string name;
    int64_t examples;
  };

  // A record that cannot be used.
  void skip(const std::string& kind, const std::string& example) { add(skipped_, kind, example); }
  // A file, array or part that the run has no use for.
  void leave_out(const std::string& kind, const std::string& example) {
    add(unused_, kind, example);
  }
  // These two take a sentence. A warning is about what may well spoil the result.
  void remark(const std::string& kind, const std::string& example = "") {
    add(remarks_, kind, example);
  }
  void warn(const std::string& kind, const std::string& example = "") {
    remark("warning: " + kind, example);
  }
  // Takes over what another report has counted.
  void merge(const DataReport& other);
  // For a run whose results have to be matched with its files.
  void name_every_skipped_record() { skipped_.most_examples = SIZE_MAX; }

  std::map<std::string, int64_t> skipped_by_kind() const { return totals(skipped_); }
  std::map<std::string, int64_t> unused_by_kind() const { return totals(unused_); }
  int64_t skipped() const;
  // A sentence for each kind that has come up since the last call.
  std::vector<std::string> take_news();
  // The same, to end an error's message with.
  std::string take_news_as_lines();

  std::vector<PartRead> parts;
  std::vector<std::string> class_names;  // the model's, or else the folders'
  std::vector<Class> classes;            // those that have examples, in the first part
  std::vector<int64_t> table_lines;      // for each row of a table that has been read
  std::vector<std::string> photos_in_other_formats;

 private:
  struct Tally {
    int64_t total = 0;
    int64_t new_ones = 0;
    std::vector<std::string> examples;
  };
  struct Tallies {
    size_t most_examples;
    std::map<std::string, Tally> by_kind = {};
  };
  static void add(Tallies& tallies, const std::string& kind, const std::string& example);
  static std::map<std::string, int64_t> totals(const Tallies& tallies);

  Tallies skipped_{10};
  Tallies unused_{3};
  Tallies remarks_{10};
};

// Such as "1 photo" and "2 photos". `plural` is for a noun that does not just take an s.
std::string counted(int64_t count, std::string_view noun, std::string_view plural = {});

}  // namespace enginebench
