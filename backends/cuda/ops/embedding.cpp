#include "backends/cuda/ops/lowerings.h"

namespace enginebench::cuda {
namespace {

// `table` is the weights or their gradient.
EmbeddingShape embedding_shape(const Lowering& to, Value table) {
  const Columns columns = to.columns(table);
  return {columns.element, to.graph().type(to.input(0)).elements(), columns.rows, columns.channels};
}

}  // namespace

void lower(const op::Embedding& /*op*/, Lowering& to) {
  to.add_kernel("embed", [shape = embedding_shape(to, to.input(1)), ids = to.in(0),
                          table = to.in(1), y = to.out(0)](const Binding& b) {
    return Embedding{shape, b.at<int32_t>(ids), b.at(table), b.at(y)};
  });
}

void lower(const op::EmbeddingGrad& op, Lowering& to) {
  const EmbeddingShape shape = embedding_shape(to, to.node().outputs[0]);
  to.add_kernel("merge_runs, sum_rows", [=, ids = to.in(0), dy = to.in(1), gradient = to.out(0),
                                         scratch = to.scratch(embedding_scratch_bytes(shape))](
                                            const Binding& b) {
    return EmbeddingGrad{shape,          b.at<int32_t>(ids), b.at(dy), op.padding_id.value_or(-1),
                         b.at(gradient), b.at(scratch)};
  });
}

}  // namespace enginebench::cuda
