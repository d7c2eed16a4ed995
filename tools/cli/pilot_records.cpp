#include "tools/cli/pilot_records.h"

#include <cmath>

#include "runtime/files/bad_record.h"

namespace enginebench::cli {
namespace {

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; ++i)
      bits = bits << 8U | (i < group.size() ? static_cast<uint8_t>(group[i]) : 0U);
    for (size_t i = 0; i < 4; ++i)
      text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63U] : '=';
  }
  return text;
}

// Null if it is large, or has vanished.
Json image_of(const ImageList& frames, size_t frame) {
  constexpr size_t kMostBytes = 300000;
  try {
    const std::string bytes = frames.open(frames.entries[frame]).read_all();
    return bytes.size() <= kMostBytes ? Json(base64(bytes)) : Json();
  } catch (const BadRecord&) {
    return {};
  }
}

}  // namespace

std::array<double, 2> steering_and_throttle(const DataSpec& pilot, std::span<const float> row) {
  std::array<double, 2> values{row[0], row[1]};
  for (size_t i = 0; i < pilot.heads.size() && pilot.heads[i].bins; ++i) {
    const std::span chances = row.first(pilot.heads[i].width);
    const Bins& bins = pilot.heads[i].bins.value();
    values.at(i) =
        bins.lowest +
        bins.width * static_cast<double>(std::ranges::max_element(chances) - chances.begin());
    row = row.subspan(chances.size());
  }
  return values;
}

PilotRecords::PilotRecords(const Run& run, const ImageList& frames)
    : pilot_(DataSpec::of(run.spec())),
      row_width_(run.spec().model.total_output_width()),
      frames_(frames) {
  constexpr int64_t kBytesOfARecord = 800;  // as JSON, and then as its text
  run.budget().require(std::ssize(frames.entries) * kBytesOfARecord,
                       "keeping all records for --json");
}

void PilotRecords::add(std::span<const float> rows) {
  for (; !rows.empty(); rows = rows.subspan(row_width_))
    answers_.push_back(steering_and_throttle(pilot_, rows));
}

Json PilotRecords::record_of(size_t frame) const {
  const std::array<double, 2>& recorded = frames_.entries[frame].labels;
  Json record = {{"steering", answers_[frame][0]}, {"throttle", answers_[frame][1]}};
  if (!std::isnan(recorded[0]))
    record.update({{"recorded_steering", recorded[0]}, {"recorded_throttle", recorded[1]}});
  return record;
}

void PilotRecords::finish(ResultDocument& document) const {
  constexpr size_t kWorstFrames = 12;
  constexpr size_t kLeastDistance = 10;  // neighbours show the same moment
  std::vector<std::pair<double, size_t>> errors;
  for (size_t frame = 0; frame < answers_.size(); ++frame) {
    document["records"].push_back(record_of(frame));
    const std::array<double, 2>& recorded = frames_.entries[frame].labels;
    const double error =
        std::hypot(answers_[frame][0] - recorded[0], answers_[frame][1] - recorded[1]);
    if (!std::isnan(error)) errors.emplace_back(error, frame);
  }
  std::ranges::sort(errors, std::greater());
  std::vector<size_t> shown;
  for (const auto& [error, frame] : errors) {
    const auto is_near = [frame = frame](size_t other) {
      return std::max(frame, other) - std::min(frame, other) < kLeastDistance;
    };
    if (shown.size() < kWorstFrames && std::ranges::none_of(shown, is_near)) shown.push_back(frame);
  }
  for (const size_t frame : shown) {
    Json worst = {{"row", frame}, {"file", document["files"].at(frame)}};
    worst.update(record_of(frame));
    worst["image_base64"] = image_of(frames_, frame);
    document["worst_frames"].push_back(std::move(worst));
  }
}

}  // namespace enginebench::cli
