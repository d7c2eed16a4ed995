// The limits of docs/limits.md, with far less memory than the files ask for.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/images.h"
#include "tests/support/program.h"
#include "tests/support/skips.h"

namespace enginebench::test {
namespace {

std::string repeated(const std::string& text, int64_t times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

class Limits : public testing::Test {
 protected:
  // The cap on processor time is far above need. It turns a loop without end into a failure.
  static void expect_refusal(const Words& arguments, const std::string& cause, int exit_code = 2) {
    Words caps{"prlimit", "--cpu=60"};
    if (!kIsSanitized) caps.emplace_back("--as=500000000");
    const Outcome outcome = run(arguments, caps);
    EXPECT_EQ(outcome.exit_code, exit_code) << outcome.err;
    EXPECT_THAT(outcome.err, testing::HasSubstr(cause));
  }

  static Words train_on(const std::string& data, const std::string& model = "mnist_mlp") {
    return {"train", "--threads=1", "--device=cpu", "--model=" + model, "--data_dir=" + data};
  }

  std::string sparse_file(const std::string& name, const std::string& start, int64_t bytes) const {
    const std::string path = folder.write(name, start);
    std::filesystem::resize_file(path, bytes);
    return path;
  }

  Words with_checkpoint(const std::string& header) const {
    return {"--threads=1",
            "--init_from=" + folder.write("weights", bytes_of<uint64_t>({header.size()}) + header)};
  }

  TemporaryFolder folder;
  std::string deep = repeated("[", 100000) + repeated("]", 100000);
};

TEST_F(Limits, AnArrayThatClaimsMoreThanItsFileCanHold) {
  const std::string claim = npy_header("|u1", {1 << 30, 784});
  expect_refusal(train_on(folder.write("a.npy", claim)), "cut off");
  expect_refusal(train_on(folder.write_gzip("a.npy.gz", claim)), "cut off");
  expect_refusal(train_on(folder.write_npz("a.npz", {{"x", claim}, {"y", claim}}, true)),
                 "cut off");
  expect_refusal(train_on(folder.write_gzip("images-idx3-ubyte.gz", idx({1 << 30, 28, 28}, {}))),
                 "cut off");
  expect_refusal(train_on(folder.write("b.npy", npy_header("<f8", {1LL << 40, 1LL << 40}))),
                 "cut off");
  expect_refusal(train_on(folder.write("c.npy", npy_header("|u1", Shape(9, 1)) + "1")), "axes");
}

TEST_F(Limits, AnArrayThatUnpacksToMoreThanTheMemory) {
  SKIP_IF_SANITIZED();
  const std::string start = read_file(folder.write_gzip("part", npy_header("|u1", {1 << 21, 784})));
  const std::string zeros = read_file(folder.write_gzip("part", std::string(784 << 10, '\0')));
  expect_refusal(train_on(folder.write("bomb.npy.gz", start + repeated(zeros, 1 << 11))), "needs",
                 3);
}

TEST_F(Limits, Checkpoints) {
  expect_refusal({"--init_from=" + sparse_file("long", bytes_of<uint64_t>({1 << 30}), 2LL << 30)},
                 "16 MiB");
  expect_refusal(with_checkpoint(R"({"a":)" + deep + "}"), "64 levels of nesting");
  expect_refusal(
      with_checkpoint(
          R"({"a":{"dtype":"F32","shape":[1000000000000],"data_offsets":[0,4000000000000]}})"),
      "cut off");
}

TEST_F(Limits, Results) {
  const auto report = [&](const std::string& path) {
    return Words{"report", path, "--output=" + folder.path("page.html")};
  };
  expect_refusal(report(sparse_file("long", "{", 1LL << 30)), "256 MiB");
  expect_refusal(report(folder.write("deep", R"({"a":)" + deep + "}")), "64 levels of nesting");
  expect_refusal(report(folder.write("wide", "{" + repeated(R"("a":1,)", 2000) + R"("a":1})")),
                 "1024 keys");
  expect_refusal(report(folder.write("many", R"({"a":[)" + repeated("1,", 1 << 24) + "1]}")),
                 "16777216 values");
}

TEST_F(Limits, ALogOfNothingButUnknownModels) {
  expect_refusal({"compare", folder.write("log", repeated("Model: x\n", 200000)), "--published"},
                 "log");
}

TEST_F(Limits, Flags) {
  expect_refusal({"--flagfile=" + sparse_file("long", "--help", 1LL << 30)}, "1 MiB");
  std::string inner = folder.write("0", "--seed=1\n");
  for (int level = 1; level < 40; ++level)
    inner = folder.write(std::to_string(level), repeated(fmt::format("--flagfile={}\n", inner), 2));
  expect_refusal({"--flagfile=" + inner}, "100");
  std::string list = "=1";
  for (int value = 2; value <= 1000; ++value) list += "," + std::to_string(value);
  expect_refusal({"sweep", "--seed" + list, "--threads" + list, "--batch_size" + list}, "10000");
}

TEST_F(Limits, Tubs) {
  const std::string tub = write_tub(folder, "tub", 3, {120, 160});
  sparse_file("tub/catalog_0.catalog", catalog_line(0), 1LL << 30);
  expect_refusal(train_on(tub, "donkey_linear"), "256 MiB");
  folder.write("tub/manifest.json", deep);
  expect_refusal(train_on(tub, "donkey_linear"), "manifest.json");
}

TEST_F(Limits, ImagesAndRecords) {
  std::string image = jpeg(plain_image({8, 8}, {1, 2, 3}));
  image.replace(image.find("\xFF\xC0") + 5, 4, "\xF0\x01\xF0\x01");
  folder.write("photos/cat/1.jpg", image);
  folder.write("photos/dog/1.jpg", image);
  expect_refusal(train_on(folder.path("photos"), "trivial"), "megapixels");
  sparse_file("shards/train-00000-of-00001", bytes_of<uint64_t>({1 << 30}), 2LL << 30);
  expect_refusal(train_on(folder.path("shards"), "trivial"), "damaged TFRecord");
}

TEST_F(Limits, FoldersThatHoldThemselves) {
  std::filesystem::create_directories(folder.path("data/a"));
  for (int i = 0; i < 200; ++i)
    std::filesystem::create_directory_symlink(folder.path("data/a"),
                                              folder.path("data/a/" + std::to_string(i)));
  expect_refusal(train_on(folder.path("data"), "trivial"), "holds no data");
  expect_refusal(train_on(folder.path("data"), "donkey_linear"), "holds no data");
}

}  // namespace
}  // namespace enginebench::test
