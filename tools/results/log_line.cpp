#include "tools/results/log_line.h"

#include <algorithm>
#include <cmath>

#include "core/names.h"
#include "runtime/files/text.h"

namespace enginebench {
namespace {

constexpr const char* kLogDigits = "0123456789";

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Without a terminal's colours, and with plain spaces for those of a web page.
std::string plain_line(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  std::string line;
  while (!text.empty()) {
    if (text.starts_with("\x1b[")) {
      text.remove_prefix(std::min(text.find_first_not_of("0123456789;", 2), text.size() - 1) + 1);
      continue;
    }
    const bool is_space = text.starts_with(kNoBreakSpace);
    line += is_space ? ' ' : text.front();
    text.remove_prefix(is_space ? kNoBreakSpace.size() : 1);
  }
  return line;
}

// What follows `key`, which may stand behind a logger's or mpirun's prefix.
std::optional<std::string> value_after(const std::string& line, std::string_view key) {
  const size_t at = line.find(key);
  if (at == std::string::npos || (at > 0 && std::isalpha(static_cast<uint8_t>(line[at - 1])) != 0))
    return std::nullopt;
  const std::string_view value = trimmed(std::string_view(line).substr(at + key.size()));
  return value.empty() ? std::nullopt : std::optional<std::string>(value);
}

// Or 0.
double positive_number(const std::string& text) {
  const double number = std::strtod(text.c_str(), nullptr);
  return number > 0 && number < 1e15 ? number : 0;
}

// The whole part of the number that stands before `word`, or 0.
int64_t number_before(const std::string& line, std::string_view word) {
  const size_t at = line.find(word);
  if (at == std::string::npos || at == 0) return 0;
  const size_t last = line.find_last_not_of(" \t", at - 1);
  if (last == std::string::npos) return 0;
  const size_t first = line.find_last_not_of("0123456789.", last) + 1;
  return static_cast<int64_t>(positive_number(line.substr(first, last + 1 - first)));
}

// "[1,3]<stdout>:" is Open MPI's, "[3]<stdout>:" horovodrun's, "[3] " MPICH's and " 3: " Slurm's.
std::optional<int64_t> rank_in_tag(std::string_view line) {
  constexpr size_t kMostDigits = 6;  // more make a time
  const auto number = [](std::string_view digits) -> std::optional<int64_t> {
    if (digits.empty() || digits.size() > kMostDigits) return std::nullopt;
    return std::stoll(std::string(digits));
  };
  if (const size_t end = line.find("]<std"); end != std::string_view::npos && end > 0) {
    const size_t host = line.substr(0, end).rfind("][");  // Open MPI may add [host:pid]
    const bool has_host = host != std::string_view::npos &&
                          !mentions(line.substr(host, end - host), ",") &&
                          mentions(line.substr(host, end - host), ":");
    const std::string_view tag = line.substr(0, has_host ? host : end);
    return number(tag.substr(tag.find_last_not_of(kLogDigits) + 1));
  }
  line = trimmed(line);
  const bool in_brackets = line.starts_with('[');
  if (in_brackets) line.remove_prefix(1);
  const std::string_view digits = line.substr(0, line.find_first_not_of(kLogDigits));
  return line.substr(digits.size()).starts_with(in_brackets ? "] " : ": ") ? number(digits)
                                                                           : std::nullopt;
}

std::string model_named(const std::string& header_name) {
  return header_name == "lenet5" ? "lenet" : header_name;
}

// The branches print "forward-only", "forward only" or "BenchmarkMode.FORWARD_ONLY", and so on. Any
// other value is another tool's, such as nvidia-smi's "Compute Mode: Default".
void read_mode_field(const std::string& value, Json& fields) {
  const std::string mode = lower_case(value);
  const bool trains = mentions(mode, "train");
  const bool evaluates = mentions(mode, "eval");
  if (!trains && !evaluates && !mentions(mode, "forward")) return;
  fields["forward_only"] = !trains;
  if (evaluates) fields[trains ? "eval_during_training" : "eval"] = true;
}

void read_devices_field(const std::string& value, Json& fields) {
  const std::string list = lower_case(value);
  if (!mentions(list, "gpu") && !mentions(list, "cpu")) return;
  fields["device"] = mentions(list, "gpu") ? "gpu" : "cpu";
  fields["devices"] = std::ranges::count(list, ',') + 1;
  if (const auto task = value_after(list, "task:"))
    fields["task"] = std::llround(positive_number(*task));
}

void read_dataset_field(const std::string& value, Json& fields) {
  fields["synthetic"] = mentions(value, "synthetic");
  // tf_cnn_benchmarks has other networks for these, under the same names.
  for (const char* name : {"cifar10", "coco", "librispeech"}) {
    if (value.starts_with(name)) fields["dataset"] = name;
  }
}

Json header_fields(const std::string& line) {
  constexpr std::pair<const char*, const char*> kPlain[] = {{"Optimizer:", "optimizer"},
                                                            {"Variables:", "variable_update"},
                                                            {"ISA:", "isa"},
                                                            {"Precision:", "precision"},
                                                            {"Data format:", "data_format"}};
  Json fields;
  for (const auto& [title, key] : kPlain) {
    if (const auto value = value_after(line, title)) fields[key] = *value;
  }
  // lscpu and NVIDIA's driver print this title too, before a number or several words.
  if (const auto value = value_after(line, "Model:");
      value && std::isdigit(static_cast<uint8_t>(value->front())) == 0 && !mentions(*value, " "))
    fields["model"] = model_named(*value);
  if (const auto value = value_after(line, "Dataset:")) read_dataset_field(*value, fields);
  if (const auto value = value_after(line, "Mode:")) read_mode_field(*value, fields);
  if (const auto value = value_after(line, "Devices:"); value && value->starts_with('['))
    read_devices_field(*value, fields);
  if (const auto value = value_after(line, "Threads:"); value && positive_number(*value) > 0)
    fields["threads"] = std::llround(positive_number(*value));
  if (const int64_t batch = number_before(line, " global");
      batch > 0 && mentions(line, "Batch size:"))
    fields["global_batch"] = batch;
  if (const int64_t batch = number_before(line, " per device"); batch > 0)
    fields["batch_size"] = batch;
  return fields;
}

void read_total(const std::string& value, LogLine& read) {
  char* end = nullptr;
  std::strtod(value.c_str(), &end);
  const std::string_view rest = end;
  const bool is_whole = !mentions(std::string_view(value).substr(0, end - value.c_str()), ".");
  const bool goes_on = rest.size() > 1 && std::isdigit(static_cast<uint8_t>(rest[1])) != 0 &&
                       mentions(is_whole ? ",.' " : ",.", rest.substr(0, 1));
  read.images_per_sec = positive_number(value);
  if (read.images_per_sec > 0) read.kind = LogLine::Kind::total;
  if (goes_on) read.kind = LogLine::Kind::ambiguous_total;
}

// Such as "10  images/sec: 133.2 +/- 2.3 (jitter = 7.3)  7.593".
void read_step(const std::string& line, const std::string& rest, LogLine& read) {
  read.step = number_before(line, "images/sec:");
  if (read.step == 0) return;
  read.kind = LogLine::Kind::step;
  read.images_per_sec = positive_number(rest);
  const size_t jitter_end = rest.find(')');
  if (jitter_end == std::string::npos) return;
  const char* start = rest.c_str() + jitter_end + 1;
  char* end = nullptr;
  const double loss = std::strtod(start, &end);
  // A logger's INFO that follows on the same line is no infinity.
  if (end != start && std::isalpha(static_cast<uint8_t>(*end)) == 0) read.loss = loss;
}

}  // namespace

LogLine read_log_line(std::string_view text) {
  using Kind = LogLine::Kind;
  constexpr size_t kMostVersionBytes = 64;  // as every run gets a copy
  const std::string line = plain_line(text);
  LogLine read{.rank = rank_in_tag(line)};
  if (const auto version = value_after(line, "TensorFlow:")) {
    read.kind = Kind::version;
    read.fields["version"] = version->starts_with("none")
                                 ? "enginebench"
                                 : "TensorFlow " + version->substr(0, kMostVersionBytes);
  } else if (const auto total = value_after(line, "total images/sec:")) {
    read_total(*total, read);
  } else if (const auto rest = value_after(line, "images/sec:")) {
    read_step(line, *rest, read);
  } else if (mentions(line, "Accuracy @ 1 =") || mentions(line, "Precision @ 1 =")) {
    read.kind = Kind::accuracy;
  } else if (mentions(line, "Running parameter server") || mentions(line, "Starting worker")) {
    read.kind = Kind::server;
  } else if (read.fields = header_fields(line); !read.fields.empty()) {
    read.kind = Kind::header;
  }
  return read;
}

}  // namespace enginebench
