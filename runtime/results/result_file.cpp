#include "runtime/results/result_file.h"

#include <fstream>

#include "runtime/files/byte_source.h"
#include "runtime/files/json_lines.h"
#include "runtime/results/tf_log.h"
#include "runtime/settings_json.h"

namespace enginebench {
namespace {

constexpr int64_t kMostBytes = int64_t{256} << 20;

Json parse_document(const std::string& text, const std::string& name) {
  Json document;
  try {
    document = parse_metadata(text);
  } catch (const std::exception& error) {
    throw bad_input("{} is cut off or damaged ({}); write it again", name, error.what());
  }
  if (!document.contains("schema_version") || !document.contains("command"))
    throw bad_input("{} is JSON, but no result of enginebench; write one with --json=FILE", name);
  if (document["schema_version"] != kSchemaVersion) {
    throw bad_input("{} has schema_version {}, and this release reads {}; use a newer enginebench",
                    name, document["schema_version"].dump(), kSchemaVersion);
  }
  reading(name, [&] { return document["command"].get<std::string>(); });
  return document;
}

}  // namespace

Json parse_result(const std::string& text, const std::string& name) {
  const std::vector<TextLine> lines = lines_of(text);
  const auto opens = std::ranges::find(lines, "{", &TextLine::text);
  const bool starts_as_json =
      !lines.empty() && lines[0].text[lines[0].text.find_first_not_of(" \t")] == '{';
  Json runs = starts_as_json ? Json::array() : parse_tf_log(lines);
  if (!runs.empty() && opens == lines.end()) return {{"command", "log"}, {"runs", std::move(runs)}};
  if (!starts_as_json && opens == lines.end()) {
    throw bad_input(
        "{} is neither a JSON result nor a log with a line 'total images/sec:'; if it is a log, "
        "its run did not finish",
        name);
  }
  // A container may print a banner before the document.
  std::string document;
  for (auto line = starts_as_json ? lines.begin() : opens; line != lines.end(); ++line)
    document.append(line->text).append("\n");
  try {
    return parse_document(document, name);
  } catch (const Error&) {
    if (runs.empty()) throw;
    return {{"command", "log"}, {"runs", std::move(runs)}};
  }
}

Json read_result(const std::filesystem::path& path) {
  if (readable_file_size(path) > kMostBytes)
    throw bad_input("{} is above the 256 MiB that a result may have; check the path",
                    path.string());
  std::ifstream stream(path);
  return parse_result({std::istreambuf_iterator<char>(stream), {}}, path.string());
}

std::vector<const Json*> runs_of(const Json& result, const std::string& name) {
  const std::string command = text_of(result.at("command"));
  if (command == "bench") return {&result};
  if (command != "sweep" && command != "log") {
    throw bad_input("{} is a result of {}; give one of bench or sweep, or a log{}", name, command,
                    command == "doctor" ? ", or use doctor --against" : "");
  }
  std::vector<const Json*> runs;
  for (const Json& run : result.at("runs")) runs.push_back(&run);
  return runs;
}

std::string text_of(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return value.get<std::string>();
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string without_folders(std::string text) {
  constexpr std::string_view kAround = " \t\n'\"(),=:;";
  for (size_t start = text.find('/'); start != std::string::npos; start = text.find('/', start)) {
    if (start > 0 && kAround.find(text[start - 1]) == std::string_view::npos) {
      ++start;
      continue;
    }
    const size_t end = std::min(text.find_first_of(kAround, start), text.size());
    text.erase(start, text.rfind('/', end - 1) + 1 - start);
  }
  return text;
}

}  // namespace enginebench
