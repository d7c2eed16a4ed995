#include "backends/reference/operations.h"
#include "core/group.h"

namespace enginebench::reference {

void run(const op::Exchange& op, const Call& call) {
  if (call.step.group == nullptr) return;
  for (const Tensor& tensor : call.in) call.step.group->start(op.kind, tensor.floats(), op.owner);
}

void run(const op::AwaitExchanges& /*op*/, const Call& call) {
  if (call.step.group != nullptr) call.step.group->finish();
}

}  // namespace enginebench::reference
