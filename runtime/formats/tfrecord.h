#pragma once

#include <optional>
#include <string_view>

#include "runtime/files/byte_source.h"
#include "runtime/files/record_file.h"
#include "runtime/formats/images/image.h"

// TensorFlow's record files, and the ImageNet examples in them. What fails throws a BadRecord.
namespace enginebench {

uint32_t masked_crc32c(std::string_view bytes);

// Where the record after the one at `offset` starts. It reads only the header.
int64_t next_tfrecord(const RecordFile& file, int64_t offset);

bool is_gzipped_tfrecord(const RecordFile& file);

// The next record with its header and checksum, or nothing at the end. Only the header is checked.
std::string read_framed_record(ByteSource& source);

struct PhotoExample {
  std::string encoded;
  std::optional<int64_t> label;
  std::vector<Box> objects;
};

PhotoExample read_photo_example(const RecordFile& file, int64_t offset);

}  // namespace enginebench
