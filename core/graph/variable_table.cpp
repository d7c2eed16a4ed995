#include "core/graph/variable_table.h"

#include "core/error.h"

namespace enginebench {

VariableTable::VariableTable(const std::vector<Variable>& variables) {
  for (const Variable& variable : variables) {
    indices_[variable.name] = types_.size();
    types_.push_back(variable.type);
  }
}

size_t VariableTable::find(const std::string& name, size_t elements) const {
  const auto entry = indices_.find(name);
  if (entry == indices_.end()) throw bad_input("the state has no variable called {}", name);
  if (type(entry->second).elements() != static_cast<int64_t>(elements)) {
    throw bad_input("{} has shape {}, which is not {} values", name,
                    to_string(type(entry->second).shape), elements);
  }
  return entry->second;
}

size_t VariableTable::find(const Variable& variable) const {
  const size_t index = find(variable.name, variable.type.elements());
  if (type(index) != variable.type) {
    throw bad_input("{} has shape {} in the state and {} in the graph", variable.name,
                    to_string(type(index).shape), to_string(variable.type.shape));
  }
  return index;
}

}  // namespace enginebench
