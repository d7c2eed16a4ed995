// One input for each kind of fault that fuzzing has found. Some fail only under the sanitizers.
#include <gmock/gmock.h>

#include "tests/fuzz/parsers.h"
#include "tests/support/errors.h"

namespace enginebench::test {
namespace {

using namespace std::string_literals;

auto reading(std::string_view parser, const std::string& input) {
  return [=] {
    const std::vector<Parser> parsers = all_parsers();
    std::ranges::find(parsers, parser, &Parser::name)->read(input, TemporaryFolder());
  };
}

TEST(Findings, ARecordWhoseFieldsAreAbsent) {
  EXPECT_THAT(reading("tfrecord", "\n\0"s), fails_with("record without image/encoded"));
  EXPECT_THAT(reading("tfrecord", "\n\2\n\0"s), fails_with("record without image/encoded"));
}

}  // namespace
}  // namespace enginebench::test
