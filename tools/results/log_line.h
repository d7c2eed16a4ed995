#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/files/json.h"

namespace enginebench {

// What one line in the output of tf_cnn_benchmarks, or of bench, says.
struct LogLine {
  enum class Kind {
    other,
    version,   // the first line of a header
    header,    // any of its others
    server,    // this process only serves the workers
    step,      // of training or of a forward pass
    accuracy,  // which ends an evaluation
    total,
    ambiguous_total,  // with a separator that may be a decimal mark or not
  };
  Kind kind = Kind::other;
  std::optional<int64_t> rank = {};  // from the tag that mpirun, horovodrun or srun put before it

  // Of a version or a header: keys of a bench document, and `global_batch`, `devices` and `task`.
  Json fields = {};
  double images_per_sec = 0;
  int64_t step = 0;
  std::optional<double> loss = {};  // may be nan or inf
};

LogLine read_log_line(std::string_view text);

}  // namespace enginebench
