#include <algorithm>
#include <charconv>

#include "core/error.h"
#include "runtime/formats/array.h"
#include "runtime/formats/onnx/reading.h"

namespace enginebench::onnx {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using Read = decltype(TensorProto::read);

// Where a tensor without raw_data has its values.
std::pair<uint32_t, pbf_wire_type> typed_field(DataType type) {
  if (type == DataType::f32) return {TensorField::float_data, pbf_wire_type::fixed32};
  if (type == DataType::f64) return {TensorField::double_data, pbf_wire_type::fixed64};
  if (type == DataType::i64) return {TensorField::int64_data, pbf_wire_type::varint};
  const bool is_wide = type == DataType::u32 || type == DataType::u64;
  return {is_wide ? TensorField::uint64_data : TensorField::int32_data, pbf_wire_type::varint};
}

// Gives `take` those values as raw_data would have them, in pieces.
void visit_typed_values(Message tensor, DataType type, const std::function<void(Message)>& take) {
  const auto [tag, wire_type] = typed_field(type);
  const auto take_one = [&take, size = static_cast<size_t>(bytes_of_one(type))](uint64_t bits) {
    take({reinterpret_cast<const char*>(&bits), size});
  };
  for (pbf_reader reader(tensor); reader.next(tag);) {
    if (reader.wire_type() == pbf_wire_type::length_delimited) {
      if (wire_type == pbf_wire_type::varint) {
        for (const uint64_t bits : reader.get_packed_uint64()) take_one(bits);
      } else {
        take(reader.get_view());
      }
    } else if (reader.wire_type() != wire_type) {
      reader.skip();
    } else if (wire_type == pbf_wire_type::varint) {
      take_one(reader.get_uint64());
    } else {
      take_one(wire_type == pbf_wire_type::fixed32 ? reader.get_fixed32() : reader.get_fixed64());
    }
  }
}

void expect_bytes(const Reading& reading, const TensorProto& tensor, int64_t bytes) {
  if (bytes == tensor.byte_count()) return;
  reading.fail_damaged(fmt::format("the tensor '{}' has {} bytes, which do not make {} of {}",
                                   tensor.name, bytes, to_string(tensor.shape),
                                   name_of(tensor.type)));
}

Read from_range(std::shared_ptr<const Source> source, int64_t offset) {
  return [source = std::move(source), offset](std::span<std::byte> bytes) {
    source->read(offset, bytes);
  };
}

Read from_typed_field(const Reading& reading, const TensorProto& tensor, Message message) {
  int64_t count = 0;
  visit_typed_values(message, tensor.type,
                     [&](Message piece) { count += static_cast<int64_t>(piece.size()); });
  expect_bytes(reading, tensor, count);
  return [source = reading.source(), offset = reading.offset_of(message), size = message.size(),
          type = tensor.type](std::span<std::byte> bytes) {
    const auto changed = [&] {
      return bad_input("{} has changed; run again when nothing else writes to it", source->name());
    };
    std::string stored(size, '\0');
    source->read(offset, std::as_writable_bytes(std::span(stored)));
    try {
      visit_typed_values(stored, type, [&](Message piece) {
        if (piece.size() > bytes.size()) throw changed();
        std::ranges::copy(std::as_bytes(std::span(piece.data(), piece.size())), bytes.begin());
        bytes = bytes.subspan(piece.size());
      });
    } catch (const protozero::exception&) {
      throw changed();
    }
  };
}

Read from_external_file(Reading& reading, const TensorProto& tensor, Properties place) {
  const auto number = [&](const std::string& key, int64_t otherwise) {
    if (!place.contains(key)) return otherwise;
    const std::string& text = place[key];
    int64_t value = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value).ptr != end || value < 0) {
      reading.fail_damaged(
          fmt::format("the {} of the tensor '{}' is no number of bytes", key, tensor.name));
    }
    return value;
  };
  const std::string& location = place["location"];
  if (location.empty() || location.size() > kMostNameBytes) {
    reading.fail_damaged(fmt::format("the external tensor '{}' names no file", tensor.name));
  }
  const int64_t offset = number("offset", 0);
  const int64_t length = number("length", tensor.byte_count());
  expect_bytes(reading, tensor, length);
  auto file = reading.external_files().open(location);
  if (length > file->size() - offset) {
    throw bad_input(
        "{} is too short for the tensor '{}' of {}: it is cut off, a Git LFS pointer, or from "
        "another export; copy or download both files again",
        file->name(), tensor.name, reading.source()->name());
  }
  return from_range(std::move(file), offset);
}

}  // namespace

TensorProto parse_tensor(Reading& reading, Message message) {
  reading.spend(2 * sizeof(TensorProto));
  TensorProto tensor{.name = "", .type = DataType::undefined};
  Message raw;
  Properties place;
  bool is_external = false;
  for (pbf_reader reader(message); reader.next();) {
    switch (reader.tag_and_type()) {
      case as_varint(TensorField::dims):
      case as_bytes(TensorField::dims):
        reading.add_integers(reader, tensor.shape);
        break;
      case as_varint(TensorField::data_type):
        tensor.type = static_cast<DataType>(reader.get_int32());
        break;
      case as_bytes(TensorField::name):
        tensor.name = reading.name(reader.get_view());
        break;
      case as_bytes(TensorField::raw_data):
        raw = reader.get_view();
        break;
      case as_bytes(TensorField::external_data):
        reading.add_entry(reader.get_view(), place);
        break;
      case as_varint(TensorField::data_location):
        is_external = reader.get_int32() == kExternalLocation;
        break;
      default:
        reader.skip();
    }
  }
  if (std::ssize(tensor.shape) > kMostRank) {
    reading.fail_limit(
        fmt::format("the tensor '{}' has more than {} axes", tensor.name, kMostRank));
  }
  if (claimed_bytes(tensor.shape, sizeof(double)) == INT64_MAX) {
    reading.fail_damaged(fmt::format("the tensor '{}' has the impossible shape {}", tensor.name,
                                     to_string(tensor.shape)));
  }
  if (bytes_of_one(tensor.type) == 0) return tensor;  // which is an error only once it is read
  if (is_external) {
    tensor.read = from_external_file(reading, tensor, std::move(place));
  } else if (!raw.empty()) {
    expect_bytes(reading, tensor, static_cast<int64_t>(raw.size()));
    tensor.read = from_range(reading.source(), reading.offset_of(raw));
  } else {
    tensor.read = from_typed_field(reading, tensor, message);
  }
  return tensor;
}

}  // namespace enginebench::onnx
