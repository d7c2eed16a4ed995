#include "runtime/files/text.h"

#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tools/cli/flag_files.h"

namespace enginebench {
namespace {

std::string utf16_bytes(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto high = static_cast<char>(unit / 256);
    const auto low = static_cast<char>(unit % 256);
    bytes += big_endian ? std::string{high, low} : std::string{low, high};
  }
  return bytes;
}

TEST(Text, Utf16KeepsEveryLetter) {
  // The low byte of U+0100 is a NUL, that of U+4E0A a line end, and the car takes two units.
  const std::u16string text = u"caf\u00E9 \u0100\u4E0A \U0001F697\r\n";
  for (const bool big_endian : {false, true}) {
    for (const std::u16string mark : {u"\uFEFF", u""}) {
      EXPECT_EQ(decoded_text(utf16_bytes(mark + text, big_endian)),
                "caf\u00E9 \u0100\u4E0A \U0001F697\r\n");
    }
    const std::string whole = utf16_bytes(u"\uFEFFcut", big_endian);
    EXPECT_EQ(decoded_text(whole.substr(0, whole.size() - 1)), "cu");
    EXPECT_EQ(decoded_text(whole + std::string(6, '\0')), "cut");
    EXPECT_EQ(decoded_text(whole.substr(0, 2)), "");
  }
}

TEST(Text, EightBitsStayAsTheyAre) {
  for (const std::string text : {"", "a", "ab\n", "caf\u00E9\n", "caf\xE9\nnext line"}) {
    EXPECT_EQ(decoded_text(text), text);
    EXPECT_EQ(decoded_text("\xEF\xBB\xBF" + text), text);
  }
}

TEST(Text, LosesTheNulsOfAPowerCut) {
  const std::string nuls(4096, '\0');
  EXPECT_EQ(decoded_text(nuls + "{}\n" + nuls + "{\"a\": 1}\n" + nuls), "{}\n{\"a\": 1}\n");
  EXPECT_EQ(decoded_text(nuls), "");
}

TEST(Text, AFlagFileMayBeUtf16ButNotPadded) {
  const test::TemporaryFolder folder;
  const auto flags_in = [&](const std::string& bytes) {
    const std::string flag = "--flagfile=" + folder.write("flags", bytes);
    std::vector<std::filesystem::path> files;
    return cli::expand_flag_files(std::vector<std::string_view>{flag}, files);
  };
  EXPECT_THAT(flags_in(utf16_bytes(u"\uFEFF--data_dir=\u5199\u771F\r\n--seed=2", false)),
              testing::ElementsAre("--data_dir=\u5199\u771F", "--seed=2"));
  EXPECT_THAT([&] { flags_in("--batch_size=3" + std::string(9, '\0')); },
              test::fails_with("binary or damaged"));
}

}  // namespace
}  // namespace enginebench
