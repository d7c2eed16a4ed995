#include "tools/cli/flag_files.h"

#include <fstream>

#include "core/error.h"
#include "runtime/files/byte_source.h"
#include "tools/cli/flag_value.h"

namespace enginebench::cli {
namespace {

constexpr int kMostFiles = 100;
constexpr int64_t kMostBytes = int64_t{1} << 20;
constexpr std::string_view kBlanks = " \t\r";

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

std::vector<std::string> read_lines(const std::filesystem::path& path) {
  if (readable_file_size(path) > kMostBytes) {
    throw bad_input("{} is too large for a flag file; check the path", path.string());
  }
  std::ifstream stream(path);
  std::string text(std::istreambuf_iterator<char>(stream), {});
  if (text.find('\0') != std::string::npos) {
    throw bad_input("{} is binary or UTF-16; save the flag file as UTF-8", path.string());
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);

  std::vector<std::string> lines;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view line = trimmed(std::string_view(text).substr(start, end - start));
    if (!line.empty() && !line.starts_with('#') && !line.starts_with("//"))
      lines.emplace_back(line);
    start = end + 1;
  }
  return lines;
}

}  // namespace

std::vector<std::string> expand_flag_files(std::span<const std::string_view> arguments) {
  std::vector<std::string> words(arguments.begin(), arguments.end());
  int files = 0;
  for (auto word = words.begin(); word != words.end();) {
    const size_t equals = word->find('=');
    const std::string name = word->substr(0, equals);
    if (name != "--flagfile" && name != "-flagfile") {
      ++word;
      continue;
    }
    const bool takes_next = equals == std::string::npos;
    if (takes_next && word + 1 == words.end())
      throw bad_input("--flagfile needs a value: --flagfile=FILE");
    const std::string path = takes_next ? word[1] : word->substr(equals + 1);
    if (++files > kMostFiles) {
      throw bad_input("more than {} flag files were read; check whether {} includes itself",
                      kMostFiles, path);
    }
    const std::vector<std::string> lines = read_lines(FlagValue("flagfile", path).path());
    word = words.insert(words.erase(word, word + (takes_next ? 2 : 1)), lines.begin(), lines.end());
  }
  return words;
}

}  // namespace enginebench::cli
