#pragma once

#include "runtime/files/json.h"
#include "tools/results/statistics.h"

// An estimate in a document: KEY, and with an interval also KEY_low and KEY_high.
namespace enginebench {

void put_estimate(Json& json, const std::string& key, const Estimate& estimate);
Estimate estimate_in(const Json& json, const std::string& key);

// Such as "10.2 to 11.0", or nothing.
std::string interval_text(const Estimate& estimate);

}  // namespace enginebench
