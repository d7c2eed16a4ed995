#pragma once

#include "runtime/data/data_spec.h"
#include "runtime/data/part.h"

// Examples and labels in NPZ, NPY and IDX files, which are known by their names.
namespace enginebench {

struct ArrayFindings : Findings {
  Shape shape = {};  // of one of the arrays of examples; empty for IDX
  int depth = 0;     // of their folder
};

// Both throw if the names are ambiguous, or if there are only arrays of unknown names.
ArrayFindings find_arrays(const Folder& top, const DataSpec& model);
// An NPZ file, or an NPY or IDX file of examples, whose labels may lie beside it.
ArrayFindings find_arrays_in_file(const std::filesystem::path& path, const DataSpec& model = {});

// Whether a file of that name may be read as examples or labels.
bool has_array_name(const std::string& name, const DataSpec& model = {});
// Whether it may be read as the labels, or another input, of the file of examples beside it.
bool may_label(const std::string& name, const std::string& examples, const DataSpec& model = {});

}  // namespace enginebench
