#include "tools/verify/trace.h"

namespace enginebench {

Graph with_trace(Graph fused) {
  std::vector<bool> wanted(fused.value_count());
  for (const Node& node : fused.nodes()) {
    for (const Value input : node.inputs) wanted[input] = fused.type(input).dtype == DType::f32;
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
