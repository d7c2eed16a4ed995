#pragma once

#include "runtime/files/json.h"
#include "tools/doctor/facts.h"

namespace enginebench::doctor {

SortedJson facts_to_json(const Facts& facts);

// A missing key is unknown, so that the files of earlier releases open.
Facts facts_from_json(const SortedJson& json);
FrameworkFacts framework_from_json(const SortedJson& json);
// Of a result file with that name. Throws unless the doctor wrote it.
Facts facts_in(const Json& result, const std::string& name);

}  // namespace enginebench::doctor
