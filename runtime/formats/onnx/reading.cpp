#include "runtime/formats/onnx/reading.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/files/escaping.h"

namespace enginebench::onnx {

Message field_of(Message message, uint32_t tag) {
  Message last;
  for (protozero::pbf_reader reader(message);
       reader.next(tag, protozero::pbf_wire_type::length_delimited);) {
    last = reader.get_view();
  }
  return last;
}

Reading::Reading(std::shared_ptr<const Source> source, std::filesystem::path path)
    : source_(std::move(source)),
      content_(source_->map()),
      external_files_(std::move(path), source_->name()) {}

void Reading::spend(size_t bytes) {
  spent_ += bytes;
  if (spent_ > kMostGraphBytes) {
    fail_limit(
        fmt::format("its graph takes more than {} MiB without its weights", kMostGraphBytes >> 20));
  }
}

std::string Reading::text(Message field) {
  spend(2 * sizeof(std::string) + field.size());
  return field.empty() ? std::string() : field.to_string();
}

std::string Reading::name(Message field) {
  if (field.size() > kMostNameBytes) {
    fail_limit(fmt::format("it has a name of more than {} bytes", kMostNameBytes));
  }
  std::string raw = text(field);
  if (std::ranges::all_of(raw, [](char letter) { return letter >= ' ' && letter <= '~'; })) {
    return raw;
  }
  spend(1024 + 4 * raw.size());  // escaping is slow, and lengthens it
  return escaped(raw);
}

std::string Reading::domain(Message field) {
  std::string spelled = name(field);
  if (spelled == "ai.onnx") spelled.clear();
  return spelled;
}

void Reading::add_entry(Message entry, Properties& properties) {
  properties[name(field_of(entry, EntryField::key))] = text(field_of(entry, EntryField::value));
}

void Reading::add_integers(protozero::pbf_reader& reader, std::vector<int64_t>& values) {
  const auto add = [&](int64_t value) {
    spend(sizeof value);
    values.push_back(value);
  };
  if (reader.wire_type() == protozero::pbf_wire_type::varint) return add(reader.get_int64());
  for (const int64_t value : reader.get_packed_int64()) add(value);
}

void Reading::fail_damaged(std::string_view cause) const {
  throw bad_input("{} is damaged: {}; copy, download or export it again", source_->name(), cause);
}

void Reading::fail_limit(std::string_view excess) const {
  throw bad_input("{} is refused, as {}; export a smaller or simpler model", source_->name(),
                  excess);
}

}  // namespace enginebench::onnx
