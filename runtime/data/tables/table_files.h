#pragma once

#include "runtime/data/part.h"
#include "runtime/data/request.h"
#include "runtime/data/tables/schema.h"

// Tables in CSV files, each row of which is an example.
namespace enginebench {

// The folder's own files, such as train.csv and test.csv. Throws if two are for the same part.
Findings find_tables(const Folder& top);
Findings find_table_in_file(const std::filesystem::path& path);

// Learns a schema from the files, unless the request's model has one.
DataOutline outline_of_tables(const std::vector<std::filesystem::path>& paths,
                              const DataRequest& request, bool with_targets,
                              const TrainingRows& training_rows);

// The rows as the model's schema encodes them. Their lines go into the report.
LabelledArrays read_table(const std::filesystem::path& path, const DataRequest& request,
                          bool with_targets);

}  // namespace enginebench
