#include "runtime/formats/python_settings.h"

#include <gmock/gmock.h>

#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace enginebench {
namespace {

// As JSON, or "?" if it takes running the file.
std::string value_of_x(const std::string& source) {
  const test::TemporaryFolder folder;
  const PythonSettings settings = read_python_settings(folder.write("config.py", source));
  if (!settings.contains("X")) return "absent";
  const std::optional<Json>& value = settings.at("X").value;
  return value ? value->dump() : "?";
}

TEST(PythonSettings, AreWhatPythonWouldMakeOfThem) {
  for (const auto& [source, expected] : std::vector<std::pair<std::string, std::string>>{
           {"X = 160*4  # wide", "640"},
           {"X=1\nX=.0005", "0.0005"},
           {"X = 1_000 - -2 * (3 + 4) // 4", "1004"},
           {"W = 90\nX = int(W / 4) + 1e-1", "22.1"},
           {"X = [\n  'CROP',  # it's on\n  # 'CANNY',\n  \"a#b\",\n]", R"(["CROP","a#b"])"},
           {"X = (0, 3)", "[0,3]"},
           {"X = ['A']\nX += ['B']", R"(["A","B"])"},
           {"\xEF\xBB\xBFY = None; X = \\\r\n  True\r\n", "true"},
           {"X: int = 64", "64"},
           {"'''\nX = 1\n'''\n# X = 2\nprint(X)\nf(X=3)\nY = X == 4\nY = {X: 1}", "absent"},
           {"X = 1\nif X == 1:\n    Y = X\nprint(X.real)", "1"}})
    EXPECT_EQ(value_of_x(source), expected) << source;
}

TEST(PythonSettings, AreUnknownWhereOnlyRunningWouldTell) {
  for (const std::string& source : std::vector<std::string>{
           "X = os.getenv('N')", "X = 1\nif fast:\n    X = 2", "X = 1\nif fast: X = 2",
           "X = []\nX.append('CROP')", "X = 2 ** 5", "if a: X = 1\nelse: X = 2",
           "if a: Y = 1; X = 2", "try: X = 1\nexcept: pass", "X = 1\nX *= 2", "X, Y = 1, 2",
           "Y = X = 3", "X = 1 if a else 2", "X = 1 / 0", "X = f'{a}'", "def X(record): pass",
           "X = " + std::string(5000, '(') + "1" + std::string(5000, ')')})
    EXPECT_EQ(value_of_x(source), "?") << source.substr(0, 40);
}

TEST(PythonSettings, WhatIsNeverClosedIsNamedByItsLine) {
  EXPECT_THAT([] { value_of_x("A = 1\r\nX = ['CROP'\r\nB = 2"); },
              test::fails_with("a bracket on line 2"));
  EXPECT_THAT([] { value_of_x("'''\n\n'''\nX = 'CROP\nB = ''"); },
              test::fails_with("a string on line 4"));
}

}  // namespace
}  // namespace enginebench
