#include "tools/results/result_file.h"

#include <set>

#include "runtime/files/bounded_json.h"
#include "runtime/files/json_numbers.h"
#include "runtime/files/text.h"
#include "tools/results/tf_log.h"

namespace enginebench {
namespace {

Json parse_document(std::string_view text, const std::string& name) {
  Json document;
  try {
    document = parse_ordered_json(text);
  } catch (const JsonTooLarge& excess) {
    throw bad_input("{} is no result of enginebench, as {}; check the path", name, excess.what());
  } catch (const Json::exception& error) {
    throw bad_input("{} is cut off or damaged ({}); write it again", name, error.what());
  }
  if (!document.contains("schema_version") || !document.contains("command"))
    throw bad_input("{} is JSON, but no result of enginebench; write one with --json=FILE", name);
  if (document["schema_version"] != kSchemaVersion) {
    throw bad_input("{} has schema_version {}, and this release reads {}; use a newer enginebench",
                    name, document["schema_version"].dump(), kSchemaVersion);
  }
  reading(name, [&] { return document["command"].get<std::string>(); });
  if (document.contains("dry_run"))
    throw bad_input("{} is a plan and has no measurement; run its command without --dry_run", name);
  return document;
}

// From the first line, if that starts as JSON, or else from a line of a lone brace: a container may
// print a banner before it.
std::optional<std::string_view> find_document(std::string_view text) {
  Lines lines(text);
  std::optional<std::string_view> line = lines.next();
  if (line && trimmed(*line).starts_with('{')) return text;
  while (line && line != "{") line = lines.next();
  return line ? std::optional(text.substr(line->data() - text.data())) : std::nullopt;
}

}  // namespace

Json parse_result(std::string text, const std::string& name) {
  text = decoded_text(std::move(text));
  const std::optional<std::string_view> document = find_document(text);
  const bool is_json_alone = document && document->size() == text.size();
  TfLog log = is_json_alone ? TfLog() : parse_tf_log(text, name);
  try {
    if (document) return parse_document(*document, name);
  } catch (const Error&) {
    if (log.runs.empty()) throw;
  }
  if (!log.runs.empty()) {
    return {{"command", "log"},
            {"runs", std::move(log.runs)},
            {"unfinished", std::move(log.unfinished)}};
  }
  if (!log.unfinished.empty() && log.unfinished.back().contains("eval_during_training")) {
    throw bad_input(
        "{} is a log of training with evaluation, which prints no 'total images/sec:'; run it "
        "without the --eval_during_training flags",
        name);
  }
  throw bad_input(
      "{} is neither a JSON result nor a log with a line 'total images/sec:'; if it is a log, "
      "its run did not finish",
      name);
}

Json read_result(const std::filesystem::path& path) {
  return parse_result(read_text(path, kMostResultBytes, "a result"), path.string());
}

std::vector<const Json*> runs_of(const Json& result, const std::string& name) {
  const std::string command = text_of(result.at("command"));
  if (command == "bench" && !result.contains("runs")) return {&result};
  if (command != "bench" && command != "sweep" && command != "log") {
    throw bad_input("{} is a result of {}; give one of bench or sweep, or a log{}", name, command,
                    command == "doctor" ? ", or use doctor --against" : "");
  }
  std::vector<const Json*> runs;
  for (const Json& run : result.at("runs")) runs.push_back(&run);
  return runs;
}

std::optional<int64_t> step_of_divergence(const Json& run) {
  if (!run.contains("losses")) return std::nullopt;
  const Json& losses = run["losses"];
  for (size_t i = 0; i < losses.size(); ++i) {
    if (!losses.at(i).is_null()) continue;
    return run.contains("loss_steps") ? number_within<int64_t>(run["loss_steps"].at(i))
                                      : static_cast<int64_t>(i + 1);
  }
  return std::nullopt;
}

std::vector<std::string> remarks_on(const Json& result) {
  std::vector<std::string> remarks;
  std::set<std::string> said;
  const auto remark = [&](const std::string& text) {
    if (said.insert(text).second) remarks.push_back(text);
  };
  const auto model_of = [](const Json& run) { return text_of(run.value("model", Json("a run"))); };
  for (const Json* run : runs_of(result, "it")) {
    for (const Json& note : run->value("notes", Json::array())) remark(text_of(note));
    if (run->value("interrupted", false)) remark(model_of(*run) + " was interrupted");
    if (const auto step = step_of_divergence(*run)) {
      remark(
          fmt::format("the loss of {} is not finite (nan or inf) at step {}, so its rate may "
                      "not be that of real training",
                      model_of(*run), *step));
    }
  }
  for (const Json& run : result.value("unfinished", Json::array()))
    remark(model_of(run) + " was started and printed no total, so that run is left out");
  return remarks;
}

std::string hardware_of(const Json& result) {
  const auto part = [&](const char* key) { return text_of(result.value(key, Json())); };
  const std::string precision =
      part("precision") == "fp32" || part("precision").empty() ? "" : ", " + part("precision");
  if (result.contains("gpu")) return text_of(result["gpu"].at("name")) + precision;
  if (!result.contains("host") || !result.contains("threads")) return "an unknown host";
  return fmt::format("{}, {} thread{}, {}{}", text_of(result["host"].at("cpu")), part("threads"),
                     part("threads") == "1" ? "" : "s", part("isa"), precision);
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
