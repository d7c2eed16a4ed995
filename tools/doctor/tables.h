#pragma once

#include "tools/doctor/contrast.h"
#include "tools/doctor/findings.h"
#include "tools/results/result_file.h"
#include "tools/results/table.h"

// The parts of the doctor's document, and the tables that show them.
namespace enginebench::doctor {

Json findings_json(const std::vector<Finding>& findings);
// Three lines for each, after an empty one.
std::string findings_text(const std::vector<Finding>& findings);

Json measurements_json(const Facts& facts);
Table measurement_table(const Json& measurements);

// Has no rows unless a Python environment was examined.
Table framework_table(const Facts& facts);

Table peer_access_table(const GpuFacts& gpu);

Json contrast_json(const Contrast& contrast);
Table contrast_table(const Json& measurements);

}  // namespace enginebench::doctor
