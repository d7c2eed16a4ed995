#pragma once

#include "runtime/formats/onnx/document.h"

namespace enginebench::onnx::importer {

// The nodes that cannot be imported, gathered for one error.
class Failures {
 public:
  enum class Kind { unknown_operator, works_along_batch, mixes_examples, other };

  void add(const NodeProto& node, Kind kind, const std::string& cause = {});
  bool empty() const { return groups_.empty(); }
  // Forgets all but the nodes that are certain to combine different examples. Returns the first
  // node at which that could not be told.
  std::optional<std::string> keep_only_mixing();
  std::string describe(const std::string& model) const;

 private:
  struct Group {
    Kind kind;
    std::string operation;
    std::string cause;
    std::vector<std::string> nodes = {};
  };

  std::string remedy() const;

  std::vector<Group> groups_;
  std::map<std::string, size_t> places_;
};

}  // namespace enginebench::onnx::importer
