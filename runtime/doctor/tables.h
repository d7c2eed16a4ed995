#pragma once

#include "runtime/doctor/contrast.h"
#include "runtime/doctor/findings.h"
#include "runtime/results/result_file.h"
#include "runtime/results/table.h"

// The parts of the doctor's document, and the tables that show them.
namespace enginebench::doctor {

Json findings_json(const std::vector<Finding>& findings);

Json measurements_json(const Facts& facts);
Table measurement_table(const Json& measurements);

Table peer_access_table(const GpuFacts& gpu);

Json contrast_json(const Contrast& contrast);
Table contrast_table(const Json& measurements);

}  // namespace enginebench::doctor
