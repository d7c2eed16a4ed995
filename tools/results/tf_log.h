#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "runtime/files/json.h"

namespace enginebench {

// For each job in the output of tf_cnn_benchmarks, those keys of a bench document that it tells. A
// loss that is not finite is null.
struct TfLog {
  Json runs = Json::array();
  Json unfinished = Json::array();  // these printed no total
};

TfLog parse_tf_log(std::string_view text, const std::string& name);

}  // namespace enginebench
