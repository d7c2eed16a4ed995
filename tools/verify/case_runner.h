#pragma once

#include "core/backend.h"
#include "tools/verify/cases.h"

namespace enginebench {

// Values for a case's inputs and variables, by their Value. Integers are held as floats.
using CaseData = std::vector<std::vector<float>>;

CaseData draw_data(const Case& test, int round);

struct NamedValues {
  std::string name;
  std::vector<float> values;
};

class CaseRunner {
 public:
  CaseRunner(const Graph& graph, const Backend& backend);

  // Returns the outputs, then the variables.
  std::vector<NamedValues> run(const CaseData& data, int round);

 private:
  Graph graph_;
  std::unique_ptr<State> state_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace enginebench
