#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

#include "core/error.h"
#include "runtime/files/json.h"

namespace enginebench {

inline constexpr int kSchemaVersion = 1;
inline constexpr int64_t kMostResultBytes = int64_t{256} << 20;

// One of our JSON documents, or a log of tf_cnn_benchmarks or of bench. A log becomes a document
// whose `command` is "log", with `runs` as a sweep has them, and those that are `unfinished`.
Json parse_result(std::string text, const std::string& name);
Json read_result(const std::filesystem::path& path);

// The bench documents of a bench, sweep or log.
std::vector<const Json*> runs_of(const Json& result, const std::string& name);

// The first at which a run's loss is not finite.
std::optional<int64_t> step_of_divergence(const Json& run);

// What a reader of a bench's, sweep's or log's rates should know about its runs.
std::vector<std::string> remarks_on(const Json& result);

// What it ran on, such as "AMD EPYC, 2 threads, avx2".
std::string hardware_of(const Json& result);

// Runs `reader`, and blames that file if a key is missing or has the wrong type.
template <typename Reader>
auto reading(const std::string& name, Reader reader) {
  try {
    return reader();
  } catch (const Json::exception& error) {
    throw bad_input("{} is not as enginebench wrote it ({}); write it again", name, error.what());
  }
}

// A string as it is, null as nothing, and anything else as JSON.
std::string text_of(const Json& value);

// Cuts each absolute path down to its last part, since a folder may name the user.
std::string without_folders(std::string text);

}  // namespace enginebench
