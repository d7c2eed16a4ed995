#include "runtime/formats/tfrecord.h"

#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <protozero/pbf_reader.hpp>

#include "core/error.h"
#include "runtime/files/bad_record.h"

namespace enginebench {
namespace {

constexpr const char* kDamaged = "damaged TFRecord";
// A record is its length, that length's checksum, the data, and the data's checksum.
constexpr int64_t kLengthBytes = 8;
constexpr int64_t kChecksumBytes = 4;
constexpr int64_t kHeaderBytes = kLengthBytes + kChecksumBytes;

// kCrcTables[n][b] is the remainder of byte b with n zero bytes after it.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables = {};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ (crc % 2 * 0x82F63B78U);
      table[byte] = crc;
    }
  }
  return tables;
}();

bool ends_in_its_checksum(std::string_view bytes) {
  uint32_t checksum = 0;
  std::memcpy(&checksum, &bytes[bytes.size() - kChecksumBytes], kChecksumBytes);
  return checksum == masked_crc32c(bytes.substr(0, bytes.size() - kChecksumBytes));
}

std::string read_checked(const RecordFile& file, int64_t offset, int64_t bytes) {
  std::string content = file.read(offset, bytes + kChecksumBytes);
  if (!ends_in_its_checksum(content)) throw BadRecord(kDamaged);
  content.resize(bytes);
  return content;
}

uint64_t length_in(std::string_view header) {
  if (!ends_in_its_checksum(header)) {
    // TensorFlow's other compression, which starts with these two bytes at its usual level.
    throw BadRecord(header.starts_with("\x78\x9C") ? "TFRecord compressed with ZLIB, not GZIP"
                                                   : kDamaged);
  }
  uint64_t length = 0;
  std::memcpy(&length, header.data(), kLengthBytes);
  return length;
}

int64_t length_at(const RecordFile& file, int64_t offset) {
  const uint64_t length = length_in(file.read(offset, kHeaderBytes));
  if (length > static_cast<uint64_t>(file.size())) throw BadRecord("cut-off TFRecord");
  return static_cast<int64_t>(length);
}

// Appends up to `count` bytes, in pieces so that a false length takes no memory.
bool append_from(ByteSource& source, size_t count, std::string& to) {
  constexpr size_t kPiece = size_t{1} << 20U;
  try {
    for (const size_t end = to.size() + count; to.size() < end;) {
      const size_t start = to.size();
      to.resize(std::min(start + kPiece, end));
      const std::span piece = std::as_writable_bytes(std::span(to)).subspan(start);
      to.resize(start + source.read_some(piece));
      if (to.size() < start + piece.size()) return false;
    }
  } catch (const Error&) {
    throw BadRecord("cut-off or damaged gzip file");
  }
  return true;
}

using protozero::pbf_reader;
constexpr auto kNested = protozero::pbf_wire_type::length_delimited;

// Other features are passed over, however many they are.
constexpr std::array<std::string_view, 6> kNames = {
    "image/encoded",          "image/class/label",      "image/object/bbox/ymin",
    "image/object/bbox/xmin", "image/object/bbox/ymax", "image/object/bbox/xmax"};
constexpr size_t kMostBoxes = 65536;

// A tf.train.Example: features (1) has map entries (1) of a name (1) and a feature (2), which is a
// list of bytes (1), floats (2) or integers (3), each with its values as field 1.
class Features {
 public:
  explicit Features(const std::string& record) {
    for (pbf_reader example(record); example.next(1, kNested);) {
      for (pbf_reader features = example.get_message(); features.next(1, kNested);) {
        const pbf_reader entry = features.get_message();
        const std::string name = field(entry, 1).data().to_string();
        if (std::ranges::count(kNames, name) > 0) by_name_[name] = field(entry, 2);
      }
    }
  }

  std::string bytes(const std::string& name) {
    return field(field(by_name_[name], 1), 1).data().to_string();
  }

  std::vector<float> floats(const std::string& name) {
    std::vector<float> values;
    for (pbf_reader list = field(by_name_[name], 2); list.next(1, kNested);) {
      for (const float value : list.get_packed_float()) {
        if (values.size() == kMostBoxes) throw BadRecord("record with over 65,536 boxes");
        values.push_back(value);
      }
    }
    return values;
  }

  std::optional<int64_t> integer(const std::string& name) {
    const pbf_reader list = field(by_name_[name], 3);
    if (pbf_reader unpacked = list; unpacked.next(1, protozero::pbf_wire_type::varint))
      return unpacked.get_int64();
    const protozero::data_view packed = field(list, 1).data();
    const char* start = packed.data();
    if (packed.empty()) return std::nullopt;
    return static_cast<int64_t>(protozero::decode_varint(&start, start + packed.size()));
  }

 private:
  // One that is absent is empty, and not null, which protozero would refuse to read.
  static pbf_reader field(pbf_reader message, uint32_t number) {
    return message.next(number, kNested) ? message.get_message() : pbf_reader("", 0);
  }

  std::map<std::string, pbf_reader> by_name_;
};

}  // namespace

uint32_t masked_crc32c(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof word; ++i) crc ^= kCrcTables[7 - i][(word >> (8 * i)) % 256];
  }
  for (const char byte : bytes)
    crc = (crc >> 8U) ^ kCrcTables[0][(crc ^ static_cast<uint8_t>(byte)) % 256];
  return std::rotr(~crc, 15) + 0xA282EAD8U;
}

int64_t next_tfrecord(const RecordFile& file, int64_t offset) {
  const int64_t next = offset + kHeaderBytes + length_at(file, offset) + kChecksumBytes;
  if (next > file.size()) throw BadRecord("cut-off TFRecord");
  return next;
}

// A plain record's length may start with gzip's two bytes.
bool is_gzipped_tfrecord(const RecordFile& file) {
  if (file.size() < kHeaderBytes) return false;
  const std::string start = file.read(0, kHeaderBytes);
  return start.starts_with("\x1F\x8B") && !ends_in_its_checksum(start);
}

std::string read_framed_record(ByteSource& source) {
  std::string record;
  if (append_from(source, kHeaderBytes, record)) {
    const uint64_t length = length_in(record);
    if (length > RecordFile::kMostBytes) throw BadRecord("TFRecord of over 256 MiB");
    if (append_from(source, length + kChecksumBytes, record)) return record;
  }
  if (!record.empty()) throw BadRecord("cut-off TFRecord");
  return record;
}

PhotoExample read_photo_example(const RecordFile& file, int64_t offset) {
  const std::string record = read_checked(file, offset + kHeaderBytes, length_at(file, offset));
  try {
    Features features(record);
    PhotoExample example{
        features.bytes("image/encoded"), features.integer("image/class/label"), {}};
    if (example.encoded.empty()) throw BadRecord("record without image/encoded");
    const auto edges = [&](const char* name) {
      return features.floats(std::string("image/object/bbox/") + name);
    };
    const auto [tops, lefts, bottoms, rights] =
        std::array{edges("ymin"), edges("xmin"), edges("ymax"), edges("xmax")};
    for (size_t i = 0; i < std::min({tops.size(), lefts.size(), bottoms.size(), rights.size()});
         ++i) {
      example.objects.push_back({tops[i], lefts[i], bottoms[i] - tops[i], rights[i] - lefts[i]});
    }
    return example;
  } catch (const protozero::exception&) {
    throw BadRecord(kDamaged);
  }
}

}  // namespace enginebench
