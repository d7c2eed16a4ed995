#include "runtime/files/text.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <fstream>

#include "core/error.h"
#include "runtime/files/byte_source.h"
#include "runtime/host/memory_budget.h"

namespace enginebench {
namespace {

// RapidJSON's own buffer does not notice when memory runs out.
struct StringSink {
  using Ch = char;
  void Put(char byte) { text += byte; }  // NOLINT(readability-identifier-naming): RapidJSON's name
  std::string text;
};

}  // namespace

std::string read_text(const std::filesystem::path& path, int64_t most_bytes,
                      std::string_view what) {
  const int64_t size = readable_file_size(path);
  if (size > most_bytes) {
    throw bad_input("{} is above the {} MiB that {} may have; check the path", path.string(),
                    most_bytes >> 20, what);
  }
  MemoryBudget().require(2 * size, path.string());  // decoding makes a copy
  std::string text(size, '\0');
  text.resize(std::ifstream(path, std::ios::binary).read(text.data(), size).gcount());
  return text;
}

std::string to_utf8(std::string bytes) {
  namespace rj = rapidjson;
  const size_t size = bytes.size();
  bytes += "    ";  // the stream looks at four bytes for the mark, and reads one character ahead
  rj::MemoryStream memory(&bytes.front(), bytes.size());
  rj::AutoUTFInputStream<unsigned, rj::MemoryStream> in(memory);
  StringSink out;
  out.text.reserve(size);
  using Copier = rj::Transcoder<rj::UTF8<>, rj::UTF8<>>;
  using Decoder = rj::Transcoder<rj::AutoUTF<unsigned>, rj::UTF8<>>;
  const auto transcode = in.GetType() == rj::kUTF8 ? Copier::Transcode<decltype(in), StringSink>
                                                   : Decoder::Transcode<decltype(in), StringSink>;
  while (in.Tell() <= size) transcode(in, out);
  return std::move(out.text);
}

std::string decoded_text(std::string text) {
  text = to_utf8(std::move(text));
  std::erase(text, '\0');
  return text;
}

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

std::optional<std::string_view> Lines::next() {
  while (!rest_.empty()) {
    const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    rest_.remove_prefix(line.size());
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++number_;
    if (!trimmed(line).empty()) return line;
  }
  return std::nullopt;
}

}  // namespace enginebench
