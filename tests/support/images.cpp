#include "tests/support/images.h"

#include <fmt/format.h>
#include <png.h>
#include <turbojpeg.h>

#include <protozero/pbf_writer.hpp>

#include "core/random.h"
#include "runtime/formats/tfrecord.h"

namespace enginebench::test {

Image plain_image(ImageSize size, std::array<uint8_t, 3> colour) {
  Image image(size);
  for (size_t i = 0; i < image.bytes.size(); ++i) image.bytes[i] = colour[i % 3];
  return image;
}

Image road(ImageSize size, double stripe) {
  Image image = plain_image(size, {40, 50, 60});
  const auto first = static_cast<int64_t>((stripe + 1) / 2 * static_cast<double>(size.width - 10));
  for (int64_t y = 0; y < size.height; ++y)
    std::fill_n(&image.bytes[(y * size.width + first) * 3], 30, 230);
  return image;
}

std::string jpeg(const Image& image, JpegColours colours) {
  const bool has_inks = colours == JpegColours::cmyk;
  std::vector<uint8_t> pixels = image.bytes;
  if (has_inks) {
    pixels.assign(image.bytes.size() / 3 * 4, 128);  // black takes half of the light
    for (size_t i = 0; i < image.bytes.size(); ++i) pixels[i / 3 * 4 + i % 3] = 2 * image.bytes[i];
  }
  tjhandle encoder = tjInitCompress();
  uint8_t* bytes = nullptr;
  unsigned long size = 0;
  tjCompress2(encoder, pixels.data(), static_cast<int>(image.size.width), 0,
              static_cast<int>(image.size.height), has_inks ? TJPF_CMYK : TJPF_RGB, &bytes, &size,
              colours == JpegColours::grey ? TJSAMP_GRAY : TJSAMP_420, 95, 0);
  std::string file(bytes, bytes + size);
  tjFree(bytes);
  tjDestroy(encoder);
  return file;
}

std::string png(const Image& image) {
  png_image header = {};
  header.version = PNG_IMAGE_VERSION;
  header.width = image.size.width;
  header.height = image.size.height;
  header.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = 2 * image.bytes.size() + 1000;
  std::string file(size, '\0');
  png_image_write_to_memory(&header, file.data(), &size, 0, image.bytes.data(), 0, nullptr);
  return file.substr(0, size);
}

std::string tfrecord(const std::string& encoded, int64_t label, const std::vector<Box>& objects) {
  using protozero::pbf_writer;
  std::string record;
  {
    pbf_writer example(record);
    pbf_writer features(example, 1);
    const auto add = [&](const std::string& name, int kind, auto write) {
      pbf_writer entry(features, 1);
      entry.add_string(1, name);
      pbf_writer feature(entry, 2);
      pbf_writer list(feature, kind);
      write(list);
    };
    add("image/class/label", 3,
        [&](pbf_writer& list) { list.add_packed_int64(1, &label, &label + 1); });
    add("image/encoded", 1, [&](pbf_writer& list) { list.add_bytes(1, encoded); });
    std::map<std::string, std::vector<float>> edges;
    for (const Box& box : objects) {
      for (const auto& [name, edge] : {std::pair{"ymin", box.top},
                                       {"xmin", box.left},
                                       {"ymax", box.top + box.height},
                                       {"xmax", box.left + box.width}}) {
        edges[name].push_back(static_cast<float>(edge));
      }
    }
    for (const auto& edge : edges) {
      add("image/object/bbox/" + edge.first, 2, [&](pbf_writer& list) {
        list.add_packed_float(1, edge.second.begin(), edge.second.end());
      });
    }
  }
  return framed_as_tfrecord(record);
}

std::string framed_as_tfrecord(const std::string& record) {
  const auto checked = [](const std::string& bytes) {
    return bytes + bytes_of(std::vector{masked_crc32c(bytes)});
  };
  return checked(bytes_of(std::vector<uint64_t>{record.size()})) + checked(record);
}

double steering_of(int64_t n) { return static_cast<double>(random_below(1, n, 257) - 128) / 128; }

std::string catalog_line(int64_t n) {
  return fmt::format(
      R"({{"_index": {0}, "cam/image_array": "{0}.jpg", "user/angle": {1}, "user/mode": "user", "user/throttle": 0.5}})"
      "\n",
      n, steering_of(n));
}

std::string manifest(const std::string& catalogs, const std::string& deleted) {
  return fmt::format(
      "[\"cam/image_array\"]\n[\"image_array\"]\n{{}}\n{{\"created_at\": 1.5}}\n"
      R"({{"paths": [{}], "deleted_indexes": [{}]}})"
      "\n",
      catalogs, deleted);
}

std::string write_tub(const TemporaryFolder& folder, const std::string& name, int64_t records,
                      ImageSize size) {
  std::string catalog;
  for (int64_t n = 0; n < records; ++n) {
    catalog += catalog_line(n);
    folder.write(fmt::format("{}/images/{}.jpg", name, n), jpeg(road(size, steering_of(n))));
  }
  folder.write(name + "/catalog_0.catalog", catalog);
  folder.write(name + "/manifest.json", manifest());
  return folder.path(name);
}

}  // namespace enginebench::test
