#include "tools/cli/flag_files.h"

#include "core/error.h"
#include "runtime/files/text.h"
#include "tools/cli/flag_value.h"

namespace enginebench::cli {
namespace {

constexpr int kMostFiles = 100;
constexpr size_t kMostWords = 100000;
constexpr int64_t kMostBytes = int64_t{1} << 20;

std::vector<std::string> read_flags(const std::filesystem::path& path) {
  const std::string text = to_utf8(read_text(path, kMostBytes, "a flag file"));
  if (text.find('\0') != std::string::npos)
    throw bad_input("{} is binary or damaged; save the flag file as UTF-8 text", path.string());
  std::vector<std::string> flags;
  for (Lines lines(text); const auto line = lines.next();) {
    const std::string_view flag = trimmed(*line);
    if (!flag.starts_with('#') && !flag.starts_with("//")) flags.emplace_back(flag);
  }
  return flags;
}

}  // namespace

std::vector<std::string> expand_flag_files(std::span<const std::string_view> arguments,
                                           std::vector<std::filesystem::path>& files) {
  std::vector<std::string> words(arguments.begin(), arguments.end());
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
    files.push_back(FlagValue("flagfile", path).path());
    if (std::ssize(files) > kMostFiles) {
      throw bad_input("more than {} flag files were read; check whether {} includes itself",
                      kMostFiles, path);
    }
    const std::vector<std::string> lines = read_flags(files.back());
    if (words.size() + lines.size() > kMostWords)
      throw bad_input("{} brings the flags to more than {}; check the path", path, kMostWords);
    word = words.insert(words.erase(word, word + (takes_next ? 2 : 1)), lines.begin(), lines.end());
  }
  return words;
}

}  // namespace enginebench::cli
