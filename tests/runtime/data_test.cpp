#include <cmath>
#include <cstring>
#include <numeric>

#include "models/zoo/catalog.h"
#include "runtime/data/array_files.h"
#include "runtime/data/loading.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace enginebench::test {
namespace {

using testing::ElementsAre;

class Data : public testing::Test {
 protected:
  static std::vector<double> values_of(const Array& array) {
    std::vector<double> values(array.size());
    for (int64_t i = 0; i < array.size(); ++i) values[i] = array[i];
    return values;
  }
  static LabelledArrays arrays_in(const std::string& path) {
    return find_arrays_in_file(path).parts.at(Subset::train).read_arrays(MemoryBudget());
  }
  std::vector<double> read_npy_file(const std::string& content) const {
    return values_of(arrays_in(folder.write("a.npy", content)).x);
  }
  TrainingData load(const std::string& path, double split = 0) const {
    return load_training_data({{path}, model, MemoryBudget()}, split, 1);
  }
  auto loading(const std::string& path) const {
    return [this, path] { load(path); };
  }
  auto loading_labels(const std::string& y) const {
    return loading(folder.write_npz("d.npz", {{"x", three_images}, {"y", y}}));
  }
  static std::vector<int32_t> labels_of(const Examples& examples) {
    return examples.labels(0, examples.count())[0];
  }

  TemporaryFolder folder;
  DataSpec model = DataSpec::of(make_model("mnist_mlp"));
  std::vector<uint8_t> pixels = random_bytes(3 * 784);
  std::string three_images = npy("|u1", {3, 28, 28}, pixels);
  std::string images = idx({3, 28, 28}, pixels);
  std::string labels = idx({3}, {7, 0, 9});
};

TEST_F(Data, IdxIsReadPlainOrGzippedUnderEitherSpelling) {
  folder.write("train-images.idx3-ubyte", images);
  folder.write_gzip("train-labels-idx1-ubyte.gz", labels);
  folder.write_gzip("t10k-images-idx3-ubyte", idx({1, 28, 28}, random_bytes(784)));
  folder.write("t10k-labels.idx1-ubyte.gz", idx({1}, {4}));  // a browser unpacked it
  folder.write("._train-images.idx3-ubyte", "resource fork");
  folder.write("train-images-idx3-ubyte/train-images-idx3-ubyte", images);
  const TrainingData data = load(folder.path(), 0.5);
  EXPECT_THAT(labels_of(data.train), ElementsAre(7, 0, 9));
  EXPECT_THAT(labels_of(data.validation), ElementsAre(4));
  const LabelledArrays arrays = arrays_in(folder.path("train-images.idx3-ubyte"));
  EXPECT_EQ(values_of(arrays.x), std::vector<double>(pixels.begin(), pixels.end()));
  EXPECT_THAT(values_of(*arrays.y), ElementsAre(7, 0, 9));
}

TEST_F(Data, BadIdxFilesAreRefusedWithTheCause) {
  const auto with_images = [&](const std::string& content) {
    folder.write("train-images-idx3-ubyte", content);
    return loading(folder.path());
  };
  EXPECT_THAT(loading(folder.path()), fails_with("holds no data"));
  EXPECT_THAT(with_images(images), fails_with("without labels"));
  folder.write("train-labels-idx1-ubyte", labels);
  EXPECT_THAT(with_images(images.substr(0, 999)), fails_with("cut off"));
  EXPECT_THAT(with_images(images + "x"), fails_with("longer than its header"));
  EXPECT_THAT(with_images("<html>404</html>"), fails_with("not an IDX file"));
  EXPECT_THAT(with_images(idx({0xFFFFFFFF, 0xFFFFFFFF, 0xFFFFFFFF}, {})), fails_with("cut off"));
  EXPECT_THAT(with_images(idx({0, 28, 28}, {})), fails_with("no examples"));
  EXPECT_THAT(with_images(idx({2, 28, 28}, random_bytes(2 * 784))), fails_with("has 3 labels"));
  EXPECT_THAT(with_images(idx({3, 2, 2}, random_bytes(12))), fails_with("takes 784 values"));

  std::string packed = read_file(folder.write_gzip("packed", images));
  EXPECT_THAT(with_images(packed.substr(0, packed.size() - 3)), fails_with("cut off"));
  packed[packed.size() - 6] ^= 1;  // the checksum
  EXPECT_THAT(with_images(packed), fails_with("damaged"));
}

TEST_F(Data, NpyIsReadInEveryNumberTypeAndOrder) {
  EXPECT_THAT(read_npy_file(npy<double>("<f8", {2}, {0.1, -3})), ElementsAre(0.1, -3));
  EXPECT_THAT(read_npy_file(npy<int64_t>("<i8", {2}, {-5, 1LL << 40})), ElementsAre(-5, 0x1p40));
  EXPECT_THAT(read_npy_file(npy<uint8_t>(">i2", {2}, {1, 2, 255, 254})), ElementsAre(258, -2));
  EXPECT_THAT(read_npy_file(npy<uint16_t>("<f2", {3}, {0x3C00, 0xC100, 1})),
              ElementsAre(1, -2.5, 0x1p-24));
  std::string by_columns = npy<uint8_t>("|u1", {2, 3}, {1, 4, 2, 5, 3, 6});
  by_columns.replace(by_columns.find("False"), 5, "True ");
  EXPECT_THAT(read_npy_file(by_columns), ElementsAre(1, 2, 3, 4, 5, 6));

  const std::string header = R"({"shape":(1L,),"fortran_order":False,"descr":"|u1"})";
  const std::string version_2{2, 0, static_cast<char>(header.size()), 0, 0, 0};
  EXPECT_THAT(read_npy_file(std::string(kNpyMagic) + version_2 + header + "A"), ElementsAre(65));
  EXPECT_THAT([&] { read_npy_file(npy<uint8_t>("|O", {1}, {0})); },
              fails_with("not plain numbers"));
}

TEST_F(Data, NpzIsReadStoredOrCompressedWhateverItsName) {
  const std::string y = npy<int64_t>("<i8", {3, 1}, {1, 2, 3});
  for (const bool compressed : {false, true}) {
    const TrainingData data = load(folder.write_npz(
        "data.bin",
        {{"x_train", three_images}, {"y_train", y}, {"x_test", three_images}, {"y_test", y}},
        compressed));
    EXPECT_EQ(data.validation_part, Subset::test);
    EXPECT_THAT(labels_of(data.validation), ElementsAre(1, 2, 3));
  }
}

TEST_F(Data, BadLabelsAndArraysAreRefusedWithTheExample) {
  EXPECT_THAT(loading_labels(npy<int32_t>("<i4", {3}, {1, 10, 2})),
              fails_with("example 1 in y of"));
  EXPECT_THAT(loading_labels(npy<int32_t>("<i4", {3}, {1, 1, -1})), fails_with("label -1"));
  EXPECT_THAT(loading_labels(npy<float>("<f4", {3}, {1, 1.5F, 2})), fails_with("label 1.5"));
  EXPECT_THAT(loading_labels(npy("<f4", {3, 11}, std::vector<float>(33))), fails_with("shape [3]"));
  EXPECT_THAT(loading_labels(npy("<f4", {3, 10}, std::vector<float>(30))),
              fails_with("not one-hot"));
  EXPECT_THAT(loading(folder.write_npz("e.npz", {{"arr_0", three_images}})), fails_with("[arr_0]"));

  const auto with_x = [&](const std::string& x) {
    return loading(folder.write_npz("f.npz", {{"x", x}, {"y", npy<uint8_t>("|u1", {2}, {0, 1})}}));
  };
  std::vector<float> floats(2 * 784);
  floats[800] = NAN;
  EXPECT_THAT(with_x(npy("<f4", {2, 784}, floats)), fails_with("example 1 in x of"));
  EXPECT_THAT(with_x(npy("<i4", {2, 784}, floats)), fails_with("holds int32"));
}

TEST_F(Data, ADamagedNpzIsRefusedOrReadsTheSame) {
  const std::string whole = read_file(
      folder.write_npz("d.npz", {{"x", three_images}, {"y", npy<uint8_t>("|u1", {3}, {7, 0, 9})}}));
  int refused = 0;
  for (size_t at = 0; at < whole.size(); at += 5) {
    EXPECT_THAT(loading(folder.write("cut.npz", whole.substr(0, at))), fails_with("cut.npz"));
    std::string damaged = whole;
    damaged[at] ^= 0x11;
    try {
      EXPECT_EQ(values_of(arrays_in(folder.write("bad.npz", damaged)).x),
                std::vector<double>(pixels.begin(), pixels.end()));
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ExitCode::bad_input);
      ++refused;
    }
  }
  EXPECT_GT(refused, 3 * 784 / 5);
}

TEST_F(Data, OneHotLabelsBecomeClasses) {
  std::vector<float> y(30);
  y[4] = y[10] = y[29] = 1;
  const std::string path =
      folder.write_npz("d.npz", {{"x", three_images}, {"y", npy("<f4", {3, 10}, y)}});
  EXPECT_THAT(labels_of(load_examples({{path}, model, MemoryBudget()}, Wanted::train, true)),
              ElementsAre(4, 0, 9));
}

TEST_F(Data, ASplitOfJoinedFilesLosesAndRepeatsNothing) {
  std::vector<std::filesystem::path> paths;
  for (const uint8_t first : {0, 5}) {
    std::vector<uint8_t> y(5);
    std::iota(y.begin(), y.end(), first);
    paths.emplace_back(folder.write_npz(
        std::to_string(first),
        {{"x", npy("|u1", {5, 784}, random_bytes(5 * 784))}, {"y", npy("|u1", {5}, y)}}));
  }
  const DataRequest request{paths, model, MemoryBudget()};
  EXPECT_THAT(labels_of(load_training_data(request, 0.3, {}).validation), ElementsAre(7, 8, 9));

  const TrainingData drawn = load_training_data(request, 0.3, 1);
  std::vector<int32_t> all = labels_of(drawn.train);
  EXPECT_EQ(all.size(), 7U);
  for (const int32_t label : labels_of(drawn.validation)) all.push_back(label);
  EXPECT_FALSE(std::ranges::is_sorted(all));
  EXPECT_THAT(all, testing::UnorderedElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  EXPECT_THAT([&] { load_training_data(request, 0.95, 1); }, fails_with("leaves none"));
}

}  // namespace
}  // namespace enginebench::test
