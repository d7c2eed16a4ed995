#include "tests/support/images.h"

#include <gmock/gmock.h>

#include <numeric>

#include "runtime/data/transforms/donkey_style.h"
#include "runtime/data/transforms/frame_mask.h"
#include "runtime/data/transforms/photo_style.h"
#include "runtime/data/transforms/pillow_style.h"
#include "runtime/data/transforms/resample.h"
#include "runtime/files/bad_record.h"
#include "runtime/formats/images/decode.h"
#include "runtime/formats/npz.h"
#include "runtime/formats/tfrecord.h"
#include "runtime/host/resources.h"

namespace enginebench::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

std::vector<double> pixel(const Image& image, int64_t y, int64_t x) {
  const uint8_t* first = &image.bytes[(y * image.size.width + x) * 3];
  return {first, first + 3};
}

auto is_near(double red, double green, double blue) {
  return ElementsAre(DoubleNear(red, 2), DoubleNear(green, 2), DoubleNear(blue, 2));
}

auto is_refused_as(const std::string& kind) {
  return testing::ThrowsMessage<BadRecord>(testing::HasSubstr(kind));
}

// Red rises by 2 with each column, and green with each row.
Image ramps(ImageSize size) {
  Image image(size);
  for (int64_t i = 0; i < size.height * size.width; ++i) {
    image.bytes[3 * i] = 2 * (i % size.width);
    image.bytes[3 * i + 1] = 2 * (i / size.width);
  }
  return image;
}

TEST(Decoding, APngChunkGetsNoMoreMemoryThanItsFileHolds) {
  constexpr size_t kEndOfHeader = 33;
  const int64_t before = peak_memory();
  for (const std::string name : {"tEXt", "zTXt", "iTXt", "eXIf", "sPLT"}) {
    const std::string file =
        png(plain_image({9, 17}, {120, 60, 20})).insert(kEndOfHeader, "\x7F\xFF\xFF\xFF" + name);
    EXPECT_THAT([&] { decode_image(file); }, is_refused_as("damaged")) << name;
  }
  EXPECT_LT(peak_memory() - before, 64 << 20);
}

TEST(Decoding, EveryColourSpaceBecomesRgb) {
  const Image image = plain_image({9, 17}, {120, 60, 20});
  EXPECT_EQ(decode_image(png(image)).bytes, image.bytes);
  EXPECT_THAT(pixel(decode_image(jpeg(image)), 8, 16), is_near(120, 60, 20));
  EXPECT_THAT(pixel(decode_image(jpeg(image, JpegColours::cmyk)), 8, 16), is_near(120, 60, 20));
  EXPECT_THAT(pixel(decode_image(jpeg(image, JpegColours::grey)), 8, 16), is_near(73, 73, 73));
}

TEST(Decoding, EveryFormatGivesPillowsUprightPixelsOrIsRefusedIfCutOff) {
  const std::string folder = SOURCE_DIR "/tests/fixtures/images/";
  const NpzFile seen_by_pillow(folder + "expected.npz");
  ASSERT_EQ(seen_by_pillow.names().size(), 31U);
  for (const std::string& name : seen_by_pillow.names()) {
    EXPECT_TRUE(has_image_name(name));
    const Array expected = read_npy(*seen_by_pillow.open(name), MemoryBudget());
    const std::string file = read_file(folder + name);
    const Image image = decode_image(file);
    EXPECT_THAT(expected.shape, ElementsAre(image.size.height, image.size.width, 3)) << name;
    EXPECT_EQ(bytes_of(image.bytes), bytes_of(expected.bytes)) << name;
    for (size_t length = 0; length < file.size(); ++length) {
      try {
        EXPECT_EQ(decode_image(file.substr(0, length)).bytes, image.bytes) << name << length;
      } catch (const BadRecord& fault) {
        EXPECT_THAT(fault.what(), testing::HasSubstr("image"));
      }
    }
  }
}

TEST(Decoding, AFileThatLosesPixelsIsRefusedAndStrayBytesAreNot) {
  const std::string whole = jpeg(ramps({64, 64}));
  for (const std::string& file : {whole, png(ramps({64, 64}))}) {
    for (size_t length = 4; length < file.size() - 20; length += 13) {
      EXPECT_THAT([&] { decode_image(file.substr(0, length)); }, is_refused_as("damaged"))
          << length;
      EXPECT_THAT([&] { decode_image(file.substr(0, length) + "\xFF\xD9"); },
                  is_refused_as("damaged"))
          << length;
    }
  }
  EXPECT_THAT([] { decode_image(""); }, is_refused_as("empty"));
  EXPECT_THAT([] { decode_image("<html>"); }, is_refused_as("no JPEG"));
  std::string changed = whole;
  EXPECT_EQ(decode_image(changed.insert(whole.find("\xFF\xDB"), "stray")).bytes,
            decode_image(whole).bytes);
  EXPECT_THAT([&] { decode_image(changed.substr(0, changed.size() - 99) + "\xFF\xD9"); },
              is_refused_as("damaged"));
  changed = whole;
  changed.replace(whole.find("\xFF\xC0") + 5, 4, "\xF0\x01\xF0\x01");
  EXPECT_THAT([&] { decode_image(changed); }, is_refused_as("megapixels"));
}

TEST(Resampling, KeepsPositionsAndAveragesWhatItShrinks) {
  EXPECT_THAT(pixel(resize_bicubic(ramps({100, 120}), {25, 40}), 10, 20), is_near(122, 83, 0));
  EXPECT_THAT(pixel(resize_bicubic(ramps({20, 30}), {60, 60}), 31, 30), is_near(29.5, 20, 0));
  EXPECT_THAT(pixel(resize_bilinear(ramps({100, 120}), {10, 20, 50, 80}, {25, 40}, true), 0, 0),
              is_near(197, 21, 0));
  Image stripes({4, 90});
  for (size_t i = 0; i < stripes.bytes.size(); ++i) stripes.bytes[i] = i / 3 % 2 * 200;
  EXPECT_THAT(pixel(resize_bicubic(stripes, {4, 10}), 1, 5), is_near(100, 100, 100));
  EXPECT_THAT(pixel(gaussian_blur(stripes, 2, 6), 1, 44), is_near(100, 100, 100));
  EXPECT_EQ(gaussian_blur(stripes, 0.001, 6).bytes, stripes.bytes);
}

TEST(DonkeyStyle, TheCropKeepsTheFarEdgesOfItsPolygon) {
  Image image = plain_image({10, 10}, {1, 1, 1});
  FrameMask(image.size, {.crop = Crop{2, 3, 1, 4}})
      .apply(std::as_writable_bytes(std::span(image.bytes)));
  EXPECT_EQ(std::reduce(image.bytes.begin(), image.bytes.end(), 0), 3 * 6 * 6);
  EXPECT_EQ(pixel(image, 2, 1)[0] + pixel(image, 7, 6)[0], 2);
}

// The figures are those of OpenCV 4.10's fillConvexPoly for Donkey's default.
TEST(DonkeyStyle, TheTrapezeKeepsThePixelsThatTheCarKeeps) {
  Image image = plain_image({120, 160}, {1, 1, 1});
  FrameMask(image.size, {.trapeze = Trapeze{20, 140, 0, 160, 60, 120}})
      .apply(std::as_writable_bytes(std::span(image.bytes)));
  EXPECT_EQ(std::reduce(image.bytes.begin(), image.bytes.end(), 0), 3 * 8449);
  for (const auto& [row, first, last] :
       {std::array{60, 20, 140}, {61, 20, 140}, {62, 19, 141}, {90, 10, 150}}) {
    EXPECT_EQ(pixel(image, row, first)[0] + pixel(image, row, last)[0], 2) << row;
    EXPECT_EQ(pixel(image, row, first - 1)[0] + pixel(image, row, last + 1)[0], 0) << row;
  }
}

TEST(DonkeyStyle, EachAugmentationChangesAboutHalfOfTheFrames) {
  const Image original = road({8, 32}, 0);
  for (const auto vary : {vary_brightness, vary_sharpness}) {
    int changed = 0;
    for (uint64_t key = 0; key < 400; ++key) {
      Image frame = original;
      vary(frame, key);
      changed += frame.bytes != original.bytes ? 1 : 0;
      EXPECT_NEAR(pixel(frame, 0, 0)[2], 60, 0.2 * (60 + 255) + 1);
    }
    EXPECT_NEAR(changed, 190, 40);
  }
}

TEST(PhotoStyle, TheCentralViewIsUndistortedAndARandomOneShowsTheObject) {
  const Image photo = ramps({80, 120});
  const Image middle = central_view(photo, {35, 35});
  EXPECT_THAT(pixel(middle, 17, 17), is_near(119, 79, 0));
  EXPECT_THAT(pixel(middle, 0, 0), is_near(119 - 68, 79 - 68, 0));

  const std::vector<Box> corner{{0, 0, 0.2, 0.2}};
  int mirrored = 0;
  for (uint64_t key = 0; key < 200; ++key) {
    const Image view = random_view(photo, corner, {40, 40}, key);
    const double left = pixel(view, 0, 0)[0];
    const double right = pixel(view, 0, 39)[0];
    mirrored += left > right ? 1 : 0;
    EXPECT_LT(std::min(left, right), 2 * 25);
    EXPECT_NEAR(std::abs(left - right) / (pixel(view, 39, 0)[1] - pixel(view, 0, 0)[1]), 1.04,
                0.35);
  }
  EXPECT_NEAR(mirrored, 100, 25);
}

TEST(PhotoStyle, DistortionsChangeColoursAndLeaveGreyGrey) {
  Image grey = plain_image({2, 2}, {100, 100, 100});
  Image red = plain_image({2, 2}, {150, 80, 80});
  distort_colours(grey, 3);
  distort_colours(red, 3);
  const double level = grey.bytes[0];
  EXPECT_THAT(pixel(grey, 1, 1), is_near(level, level, level));
  EXPECT_NEAR(level, 100, 32);
  EXPECT_NE(red.bytes[1], red.bytes[2]);
}

TEST(TfRecord, TheChecksumIsCastagnolis) {
  EXPECT_EQ(std::rotl(masked_crc32c("123456789") - 0xA282EAD8U, 15), 0xE3069283U);
  const TemporaryFolder folder;
  const RecordFile file(folder.write("shard", tfrecord("bytes", 615, {{0.25, 0.5, 0.5, 0.25}})),
                        "TFRecord");
  const PhotoExample example = read_photo_example(file, 0);
  EXPECT_EQ(example.encoded, "bytes");
  EXPECT_EQ(example.label, 615);
  EXPECT_THAT(example.objects, ElementsAre(testing::FieldsAre(0.25, 0.5, 0.5, 0.25)));
}

// The bytes are those that Pillow 12 gives.
TEST(PillowStyle, ResizesAndCropsToTheSameBytes) {
  Image photo({7, 10});
  for (size_t i = 0; i < photo.bytes.size(); ++i) photo.bytes[i] = static_cast<uint8_t>(i * i * 7);
  const auto view = [&](const Resizing& resizing) {
    return resized_middle(photo, {2, 2}, resizing).bytes;
  };
  using Bytes = std::vector<uint8_t>;
  EXPECT_EQ(view({Interpolation::bicubic, 0.5}),
            (Bytes{153, 169, 126, 130, 173, 81, 122, 124, 151, 173, 126, 123}));
  EXPECT_EQ(view({Interpolation::bilinear, 1, false}),
            (Bytes{118, 132, 138, 136, 160, 133, 119, 115, 143, 158, 143, 110}));
  EXPECT_EQ(view({Interpolation::lanczos, 0.1}),
            (Bytes{114, 16, 107, 118, 27, 32, 76, 20, 129, 77, 28, 36}));
}

}  // namespace
}  // namespace enginebench::test
