#pragma once

#include "core/graph/graph.h"
#include "core/precision.h"

namespace enginebench {

// The type of activations, their gradients and the weights in use.
DType activation_type(Precision precision);
// The precision that rounds as that type does.
Precision precision_of(DType dtype);

// Gives the tensors of an unfused fp32 graph their types in that precision, and inserts the casts.
// Inputs, variables, scalars and what there is one of for each channel stay fp32, as do
// probabilities and sums over axes. So does what is made of integers and constants alone or becomes
// an integer, and masked scores before a softmax. Values keep their numbers.
Graph with_element_types(Graph graph, Precision precision);

}  // namespace enginebench
