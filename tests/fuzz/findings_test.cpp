// One input for each kind of fault that fuzzing has found. Some fail only under the sanitizers.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/fuzz/parsers.h"
#include "tests/support/errors.h"
#include "tests/support/program.h"
#include "tools/doctor/facts_json.h"

namespace enginebench::test {
namespace {

using namespace std::string_literals;

Parser parser(std::string_view name) {
  const std::vector<Parser> parsers = all_parsers();
  return *std::ranges::find(parsers, name, &Parser::name);
}

auto reading(std::string_view name, const std::string& input) {
  return [=] { parser(name).read(input, TemporaryFolder()); };
}

// Puts `value` in place of that of the last member with that key.
std::string with(std::string json, const std::string& key, const std::string& value) {
  const size_t start = json.find(':', json.rfind(key)) + 1;
  return json.replace(start, json.find_first_of(",}", start) - start, value);
}

TEST(Findings, ARecordWhoseFieldsAreAbsent) {
  EXPECT_THAT(reading("tfrecord", "\n\0"s), fails_with("record without image/encoded"));
  EXPECT_THAT(reading("tfrecord", "\n\2\n\0"s), fails_with("record without image/encoded"));
}

TEST(Findings, ANumberThatDoesNotFitItsType) {
  const std::string checkpoint = parser("safetensors").examples()[1];
  for (const char* key : {"batch_size", "slice", "epochs_done"})
    EXPECT_THAT(reading("safetensors", with(checkpoint, key, "1e308")), testing::Throws<Error>())
        << key;
  const std::string facts = parser("result").examples().back();
  for (const char* key : {"cores_in_mask", "swapped_bytes_per_sec"}) {
    const auto read = [&] {
      doctor::facts_in(nlohmann::ordered_json::parse(with(facts, key, "1e308")), "it");
    };
    EXPECT_THAT(read, fails_with("out of range")) << key;
  }
}

TEST(Findings, AValueThatASweepOnlyUsesAfterItsRuns) {
  const TemporaryFolder folder;
  const Words sweep{"sweep", "--model=boston_mlp", "--num_batches=1", "--repeats=1",
                    "--json=" + folder.path("sweep")};
  ASSERT_EQ(run(sweep).exit_code, 0);
  folder.write("sweep", with(read_file(folder.path("sweep")), "peak_memory_bytes", "{}"));
  const Outcome outcome = run(sweep + Words{"--resume"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, testing::HasSubstr("is not as enginebench wrote it"));
}

}  // namespace
}  // namespace enginebench::test
