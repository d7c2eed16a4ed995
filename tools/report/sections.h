#pragma once

#include "runtime/files/json.h"

// What a page shows of one result.
namespace enginebench::report {

// Its command, settings, host and date, as plain text.
std::string subtitle_of(const Json& result);

std::string section_html(const Json& result);

}  // namespace enginebench::report
