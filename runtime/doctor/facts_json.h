#pragma once

#include <nlohmann/json_fwd.hpp>

#include "runtime/doctor/facts.h"

namespace enginebench::doctor {

nlohmann::json facts_to_json(const Facts& facts);

// A missing key is unknown, so that the files of earlier releases open.
Facts facts_from_json(const nlohmann::json& json);
// Of a result file with that name. Throws unless the doctor wrote it.
Facts facts_in(const nlohmann::ordered_json& result, const std::string& name);

}  // namespace enginebench::doctor
