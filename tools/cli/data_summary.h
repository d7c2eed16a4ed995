#pragma once

#include "models/preprocessing.h"
#include "runtime/data/data_report.h"
#include "runtime/files/json.h"
#include "tools/cli/console.h"

// What a run understood of its data.
namespace enginebench::cli {

// A header's names and values: one for each part that was read, and one for the classes.
std::vector<std::pair<std::string, std::string>> data_fields(const DataReport& report);

// Such as "area, district (3 categories)".
std::string list_of_columns(const TableSchema& table);
void show_data(const DataReport& report, Console& console);

// It names no path.
Json data_json(const DataReport& report);

// "all" for data that is not divided.
std::string_view part_name(const DataReport::PartRead& part);

}  // namespace enginebench::cli
