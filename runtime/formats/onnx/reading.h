#pragma once

#include <protozero/pbf_reader.hpp>

#include "runtime/formats/onnx/document.h"
#include "runtime/formats/onnx/fields.h"
#include "runtime/formats/onnx/source.h"

// What the parts of the reader share.
namespace enginebench::onnx {

// docs/limits.md lists these.
inline constexpr int64_t kMostNodes = 200'000;
inline constexpr int kMostNesting = 32;
inline constexpr int64_t kMostRank = 16;
inline constexpr int64_t kMostNameBytes = 16'384;
inline constexpr int64_t kMostGraphBytes = int64_t{256} << 20;

// Cases for pbf_reader::tag_and_type. As in protobuf, a field of another type counts as unknown.
constexpr uint32_t as_varint(uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::varint);
}
constexpr uint32_t as_fixed32(uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::fixed32);
}
constexpr uint32_t as_bytes(uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited);
}

using Message = protozero::data_view;

// The last such field, or an empty one.
Message field_of(Message message, uint32_t tag);

// One file while it is parsed. Messages point into it.
class Reading {
 public:
  // `path` is empty for bytes in memory.
  Reading(std::shared_ptr<const Source> source, std::filesystem::path path);

  Message content() const { return {content_.get(), static_cast<size_t>(source_->size())}; }
  const std::shared_ptr<const Source>& source() const { return source_; }
  int64_t offset_of(Message message) const { return message.data() - content_.get(); }
  ExternalFiles& external_files() { return external_files_; }

  // Counts memory, or the parsing of a function's bytes once more, against kMostGraphBytes.
  void spend(size_t bytes);
  std::string text(Message field);
  std::string name(Message field);
  // Empty for ONNX's own.
  std::string domain(Message field);
  void add_entry(Message entry, Properties& properties);
  // Appends the reader's field, packed or not.
  void add_integers(protozero::pbf_reader& reader, std::vector<int64_t>& values);

  [[noreturn]] void fail_damaged(std::string_view cause) const;
  [[noreturn]] void fail_limit(std::string_view excess) const;

 private:
  std::shared_ptr<const Source> source_;
  std::shared_ptr<const char> content_;
  ExternalFiles external_files_;
  size_t spent_ = 0;
};

TensorProto parse_tensor(Reading& reading, Message message);

// `functions` are the file's FunctionProtos, which are inlined.
GraphProto parse_graph(Reading& reading, Message message, const std::vector<Message>& functions);

// Puts each node after those whose results it reads. Throws unless each value has one source.
void sort_nodes(const Reading& reading, GraphProto& graph);

}  // namespace enginebench::onnx
