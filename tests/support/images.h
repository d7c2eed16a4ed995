#pragma once

#include <array>

#include "runtime/formats/images/image.h"
#include "tests/support/files.h"

// Image files and data sets of them, made for tests.
namespace enginebench::test {

Image plain_image(ImageSize size, std::array<uint8_t, 3> colour);
// A bright stripe on a dark road, from the left (-1) to the right (1).
Image road(ImageSize size, double stripe);

enum class JpegColours { rgb, grey, cmyk };
std::string jpeg(const Image& image, JpegColours colours = JpegColours::rgb);
std::string png(const Image& image);

// A tf.train.Example with its framing.
std::string tfrecord(const std::string& encoded, int64_t label,
                     const std::vector<Box>& objects = {});
std::string framed_as_tfrecord(const std::string& record);

// The smallest that donkey_linear takes.
inline constexpr ImageSize kFrame{61, 64};
inline constexpr const char* kFrameFlag = "--image_size=61x64";

// Where the stripe of frame n is, which is also its steering.
double steering_of(int64_t n);
std::string catalog_line(int64_t n);
std::string manifest(const std::string& catalogs = R"("catalog_0.catalog")",
                     const std::string& deleted = "");
// A tub of version 2. Returns its path.
std::string write_tub(const TemporaryFolder& folder, const std::string& name, int64_t records,
                      ImageSize size = kFrame);

}  // namespace enginebench::test
