#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace enginebench {

// Finds a state's variables by name, for any backend. Throws if one is absent or of another size.
class VariableTable {
 public:
  explicit VariableTable(const std::vector<Variable>& variables);

  // These return the variable's place in the list that the table was made from.
  size_t find(const std::string& name, size_t elements) const;
  size_t find(const Variable& variable) const;

  const TensorType& type(size_t index) const { return types_[index]; }

 private:
  std::map<std::string, size_t> indices_;
  std::vector<TensorType> types_;
};

}  // namespace enginebench
