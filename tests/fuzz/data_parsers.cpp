#include "core/error.h"
#include "core/names.h"
#include "models/zoo/catalog.h"
#include "runtime/data/array_files.h"
#include "runtime/data/encoding.h"
#include "runtime/data/loading.h"
#include "runtime/files/bad_record.h"
#include "runtime/formats/idx.h"
#include "runtime/formats/images/decode.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/images.h"

namespace enginebench::test {
namespace {

using Inputs = std::vector<std::string>;

// As examples, and as their labels.
void encode_as_data(const Array& array) {
  DataSpec model{"sum", {3}, {{{{op::LossKind::squared_error}}, 3}}};
  encode({array, array}, model, true, MemoryBudget());
  model.heads[0].loss.kind = op::LossKind::cross_entropy;
  encode_labels(array, array, model);
}

void read_as_idx(const std::string& input, const TemporaryFolder& folder) {
  encode_as_data(read_idx(*open_plain_or_gzip(folder.write("idx", input)), MemoryBudget()));
}

Inputs idx_examples() {
  const std::string file = idx({2, 3}, {0, 1, 0, 0, 0, 1});
  const TemporaryFolder folder;
  return {file, read_file(folder.write_gzip("idx", file))};
}

// An input of a header, a line end and data gets the right length in front.
void read_as_npy(const std::string& input, const TemporaryFolder& folder) {
  const std::string start =
      std::string(kNpyMagic) + bytes_of<uint16_t>({1, static_cast<uint16_t>(input.find('\n') + 1)});
  const std::string path = folder.write("npy", input.starts_with('{') ? start + input : input);
  for (const auto& [subset, part] : find_arrays_in_file(path).parts)
    encode_as_data(part.read_arrays(MemoryBudget()).x);
}

Inputs npy_examples() {
  const std::string file = npy<float>("<f4", {2, 3}, {0, 1, 0, 0, 0, 1});
  const TemporaryFolder folder;
  return {file, file.substr(file.find('{')),
          "{'descr': '>f2', 'fortran_order': True, 'shape': (1, 3), }\n" +
              bytes_of<uint16_t>({0, 0x3C, 0}),
          read_file(folder.write_npz("stored", {{"x", file}, {"y", file}})),
          read_file(folder.write_npz("packed", {{"x_train", file}, {"x_test", file}}, true))};
}

// Form feeds part the input into these files.
constexpr const char* kTubFiles[] = {"manifest.json", "catalog_0.catalog", "catalog_1.catalog",
                                     "record_1.json", "record_2.json",     "exclude.json"};

void read_as_tub(const std::string& input, const TemporaryFolder& folder) {
  constexpr ImageSize kSize{77, 77};
  static const DataSpec model =
      DataSpec::of(make_model("donkey_categorical", {.image_size = kSize}));
  static const std::string frame = jpeg(road(kSize, 0));
  for (const char* name : {"tub/0.jpg", "tub/images/0.jpg", "tub/images/1.jpg"}) {
    if (!std::filesystem::exists(folder.path(name))) folder.write(name, frame);
  }
  std::vector<std::string_view> parts = split(input, '\f');
  parts.resize(std::size(kTubFiles));
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string path =
        folder.write(std::string("tub/") + kTubFiles[i], std::string(parts[i]));
    if (parts[i].empty()) std::filesystem::remove(path);
  }
  const DataRequest request{{folder.path("tub")}, model, MemoryBudget()};
  load_training_data(request, 0, 1).fingerprint();
  request.report->take_news();
}

Inputs tub_examples() {
  return {manifest(R"("catalog_0.catalog", "catalog_1.catalog")", "1") + '\f' + catalog_line(0) +
              '\f' + catalog_line(1) +
              R"({"cam/image_array": "1.jpg", "user/angle": NaN, "user/throttle": 1})",
          "\f\f\f" + catalog_line(0) + '\f' + catalog_line(0) + "\f[2]"};
}

// An input that starts as a tf.train.Example gets the right checksums, which no fuzzer would find.
void read_as_tfrecord(const std::string& input, const TemporaryFolder& folder) {
  static const DataSpec model =
      DataSpec::of(make_model("trivial", {.image_size = ImageSize{8, 8}}));
  folder.write("shards/train-00000-of-00001",
               input.starts_with('\n') ? framed_as_tfrecord(input) : input);
  const Examples examples = load_examples({.paths = {folder.path("shards")},
                                           .model = model,
                                           .budget = MemoryBudget(),
                                           .augmentations = {.distortions = true}},
                                          Wanted::train, true);
  std::vector<std::byte> pixels(examples.images()->image_bytes());
  for (int64_t row = 0; row < examples.count(); ++row)
    examples.images()->load({&row, 1}, input.size(), pixels.data());
}

Inputs tfrecord_examples() {
  const Image image = plain_image({9, 12}, {1, 2, 3});
  Inputs records{tfrecord(png(image), 1, {{0.1, 0.2, 0.5, 0.5}}),
                 tfrecord(jpeg(image, JpegColours::cmyk), 2)};
  const std::string both = records[0] + records[1];
  for (std::string& record : records) record = record.substr(12, record.size() - 16);
  records.push_back(both);
  records.push_back(read_file(TemporaryFolder().write_gzip("shard", both)));
  return records;
}

void read_as_image(const std::string& input, const TemporaryFolder& /*folder*/) {
  try {
    decode_image(input);
  } catch (const BadRecord& fault) {
    throw bad_input("{}", fault.what());
  }
}

Inputs image_examples() {
  Inputs files;
  for (const char* name : {"turned.jpg", "turned_6.png", "turned.webp", "palette.bmp",
                           "transparent.gif", "alpha.tiff"})
    files.push_back(read_file(FIXTURES "/images/" + std::string(name)));
  return files;
}

}  // namespace

std::vector<Parser> data_parsers() {
  return {{"idx", read_as_idx, idx_examples},
          {"npy", read_as_npy, npy_examples},
          {"tub", read_as_tub, tub_examples},
          {"tfrecord", read_as_tfrecord, tfrecord_examples},
          {"image", read_as_image, image_examples}};
}

}  // namespace enginebench::test
