#include "runtime/formats/safetensors.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "runtime/files/atomic_file.h"
#include "runtime/files/bounded_json.h"
#include "runtime/files/json.h"

namespace enginebench {
namespace {

constexpr int64_t kHeaderSizeBytes = 8;
constexpr const char* kMetadataKey = "__metadata__";

std::optional<ScalarType> float_type(std::string_view dtype) {
  using Kind = ScalarType::Kind;
  if (dtype == "F32") return {{Kind::floating, 4}};
  if (dtype == "F64") return {{Kind::floating, 8}};
  if (dtype == "F16") return {{Kind::floating, 2}};
  if (dtype == "BF16") return {{Kind::bfloat, 2}};
  return std::nullopt;
}

// Empty unless it is a short list of integers from 0 up.
std::optional<Shape> sizes_of(const SortedJson& list) {
  if (!list.is_array() || list.size() > kMostAxes) return std::nullopt;
  Shape sizes;
  for (const SortedJson& item : list) {
    if (!item.is_number_unsigned() || item.get<uint64_t>() > INT64_MAX) return std::nullopt;
    sizes.push_back(item.get<int64_t>());
  }
  return sizes;
}

bool has_pytorch_name(const std::filesystem::path& path) {
  const std::filesystem::path ending = path.extension();
  return ending == ".pt" || ending == ".pth" || ending == ".bin" || ending == ".ckpt";
}

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : WeightsFile(path.string()) {
  const int64_t size = readable_file_size(path);
  std::ifstream stream(path, std::ios::binary);
  uint64_t header_bytes = 0;
  stream.read(reinterpret_cast<char*>(&header_bytes), kHeaderSizeBytes);
  if (!stream || header_bytes > kMostHeaderBytes) {
    if (has_pytorch_name(path))
      throw bad_input(
          "cannot load {0}: PyTorch's own files are not read; convert its state_dict in Python "
          "with "
          "safetensors.torch.save_file(torch.load(\"{0}\"), \"{1}.safetensors\")",
          path_, path.stem().string());
    if (path.extension() == ".h5" || path.extension() == ".keras")
      throw bad_input(
          "cannot load {}: Keras's own files are not read; give the .tflite file of a Donkey Car's "
          "pilot, or convert the model to ONNX",
          path_);
    fail("it is not a safetensors file with a header of up to 16 MiB");
  }
  const int64_t data_start = kHeaderSizeBytes + static_cast<int64_t>(header_bytes);
  if (data_start > size) fail("it is cut off");
  std::string text(header_bytes, ' ');
  stream.read(text.data(), std::ssize(text));

  try {
    check_json_limits(text);
    const SortedJson header = SortedJson::parse(text);
    for (const auto& [name, item] : header.get_ref<const SortedJson::object_t&>()) {
      if (name == kMetadataKey) {
        if (!item.is_null()) metadata_ = item.get<Metadata>();
        continue;
      }
      const auto shape = sizes_of(item.at("shape"));
      const auto ends = sizes_of(item.at("data_offsets"));
      if (!shape || !ends || ends->size() != 2 || ends->back() < ends->front()) {
        fail(fmt::format("the header of {} is damaged", name));
      }
      if (ends->back() > size - data_start) fail("it is cut off");
      // The names come sorted, so no search is needed.
      entries_.emplace_hint(entries_.end(), name,
                            Entry{item.at("dtype").get<std::string>(), *shape,
                                  data_start + ends->front(), ends->back() - ends->front()});
    }
  } catch (const JsonTooLarge& excess) {
    fail(fmt::format("its header is refused, as {}", excess.what()));
  } catch (const SortedJson::exception&) {
    fail("its safetensors header is damaged");
  }
}

std::vector<float> SafetensorsFile::read(const std::string& name) const {
  const Entry& entry = entries_.at(name);
  const auto type = float_type(entry.dtype);
  if (!type) fail(fmt::format("{} has type {}, not F32, F64, F16 or BF16", name, entry.dtype));
  if (claimed_bytes(entry.shape, type->size) != entry.bytes) {
    fail(fmt::format("the size of {} does not match its shape", name));
  }

  std::vector<float> values(entry.bytes / type->size);
  std::vector<std::byte> other(type->is_native_float() ? 0 : entry.bytes);
  std::ifstream stream(path_, std::ios::binary);
  stream.seekg(entry.offset);
  void* to = other.empty() ? static_cast<void*>(values.data()) : other.data();
  if (!stream.read(static_cast<char*>(to), entry.bytes)) fail("it is cut off");
  for (size_t i = 0; i < other.size() / type->size; ++i) {
    values[i] = static_cast<float>(type->decode(&other[i * type->size]));
  }
  return values;
}

void SafetensorsFile::fail(std::string_view cause) const {
  throw bad_input("cannot load {}: {}; give a whole file from --save or a safetensors library",
                  path_, cause);
}

bool is_safetensors(const std::filesystem::path& path) {
  try {
    const SafetensorsFile file(path);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void write_safetensors(const std::filesystem::path& path, const Metadata& metadata,
                       const std::map<std::string, Shape>& shapes,
                       const std::function<std::vector<float>(const std::string&)>& fetch) {
  SortedJson header = {{kMetadataKey, metadata}};
  int64_t end = 0;
  for (const auto& [name, shape] : shapes) {
    const int64_t start = std::exchange(end, end + TensorType{shape}.bytes());
    header[name] = {{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {start, end}}};
  }
  std::string text = header.dump();
  text.resize(round_up(std::ssize(text), kHeaderSizeBytes), ' ');
  const uint64_t header_bytes = text.size();
  if (header_bytes > kMostHeaderBytes)
    throw bad_input(
        "{} would have a header of over 16 MiB, and could not be read; use fewer layers or shorter "
        "names",
        path.string());

  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&header_bytes, 1)));
  file.write(text);
  for (const auto& [name, shape] : shapes) {
    const std::vector<float> values = fetch(name);
    file.write(std::as_bytes(std::span(values)));
  }
  file.commit();
}

}  // namespace enginebench
