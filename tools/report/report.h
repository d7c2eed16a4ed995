#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace enginebench::report {

// One self-contained page, with a summary and then a section for each result or log.
std::string report_page(const std::vector<std::filesystem::path>& files);

}  // namespace enginebench::report
