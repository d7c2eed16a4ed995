#include "core/passes/element_types.h"

#include <gmock/gmock.h>

#include "core/graph/op_traits.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"

namespace enginebench {
namespace {

TEST(ElementTypes, ProductsReadOneNarrowCopyOfWeightsThatStayInFp32) {
  const Graph wide = build_step(make_model("boston_mlp"), {Mode::train, 4}).graph;
  const Graph graph = with_element_types(wide, Precision::bf16);
  std::vector<std::string> cast;
  for (const Node& node : graph.nodes()) {
    if (is_one_of<op::Cast>(node.op)) {
      const Variable* variable = graph.variable(node.inputs[0]);
      cast.push_back(variable != nullptr ? variable->name : "input");
    }
    if (!is_one_of<op::Dense, op::DenseGradInput>(node.op)) continue;
    for (const Value value : {node.inputs[0], node.inputs[1], node.outputs[0]})
      EXPECT_EQ(graph.type(value).dtype, DType::bf16) << node.name;
  }
  EXPECT_THAT(cast,
              testing::ElementsAre("input", "dense_1.weight", "dense_2.weight", "dense_3.weight"));
  for (const Variable& variable : graph.variables())
    EXPECT_EQ(graph.type(variable.value).dtype, DType::f32) << variable.name;
  EXPECT_EQ(graph.type(graph.outputs().back()).dtype, DType::f32) << "the loss";
  EXPECT_EQ(with_element_types(wide, Precision::tf32).nodes().size(), wide.nodes().size());
}

}  // namespace
}  // namespace enginebench
