#include "tools/verify/trace.h"

namespace enginebench {

Graph with_trace(Graph fused) {
  std::vector<bool> wanted(fused.value_count());
  for (const Node& node : fused.nodes()) {
    for (const Value input : node.inputs) wanted[input] = is_float(fused.type(input).dtype);
  }
  for (const Value output : fused.outputs()) wanted[output] = false;
  for (const Node& node : fused.nodes()) {
    for (const Value output : node.outputs) {
      if (wanted[output]) fused.add_output(output);
    }
  }
  return fused;
}

}  // namespace enginebench
