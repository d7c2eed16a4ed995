#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>

#include "runtime/data/data_spec.h"
#include "runtime/data/image_list.h"
#include "runtime/data/transforms/frame_mask.h"

namespace enginebench {

// Turns image files into a model's inputs, on several threads. What comes out depends neither on
// their number nor on what is cached.
class ImageSet {
 public:
  struct Loaded {
    std::string fault;  // empty if the image was fine
    int32_t label = 0;  // of a photo
  };

  // `classes` bounds a photo's label, and is 0 if none is needed.
  ImageSet(ImageList list, const DataSpec& model, int64_t classes, Augmentations augmentations,
           int threads);
  ~ImageSet();

  const ImageList& list() const { return list_; }
  bool holds_photos() const { return holds_photos_; }
  // Whether training, too, starts from the view that evaluation has, and so gains from a cache.
  bool trains_on_fixed_views() const { return !holds_photos_ || !augmentations_.crop; }
  int64_t image_bytes() const { return size_.height * size_.width * channels_; }
  // What decoding takes, to judge by the images so far.
  int64_t working_bytes() const;

  // Decodes every image, and drops those that fail.
  void drop_unusable(DataReport& report, const std::function<void(double)>& progress);

  // Appends the other's images, and leaves it empty.
  void take_over(ImageSet& other);

  // Keeps up to that many images from now on, in as many of `bytes` as that needs. Returns how many
  // bytes.
  int64_t reserve_cache(int64_t images, int64_t bytes);

  // Writes those rows' images one after another. A key makes them training's random variants.
  std::vector<Loaded> load(std::span<const int64_t> rows, std::optional<uint64_t> key,
                           std::byte* to);

 private:
  struct Workers;
  struct Original {
    Image image;
    std::vector<Box> objects;
    std::string encoded;
  };

  int64_t colour_bytes() const { return size_.height * size_.width * Image::kChannels; }
  // An image and its label.
  int64_t slot_bytes() const { return colour_bytes() + int64_t{sizeof(int32_t)}; }
  // These throw a BadRecord.
  Original read(const ImageList::Entry& entry, int32_t& label);
  Image fixed_view(int64_t row, int32_t& label);
  Image random_crop(int64_t row, uint64_t key, int32_t& label);
  Image random_variant(int64_t row, uint64_t key, int32_t& label);

  ImageList list_;
  ImageSize size_;
  int64_t channels_;
  FrameMask mask_;
  bool masks_last_;
  std::optional<Resizing> resizing_;
  bool holds_photos_;
  int64_t classes_;
  Augmentations augmentations_;
  std::unique_ptr<Workers> workers_;
  std::atomic<int64_t> largest_bytes_ = 0;

  int64_t cache_capacity_ = 0;
  std::atomic<int64_t> cache_used_ = 0;
  std::unique_ptr<uint8_t[]> cache_;
  std::vector<std::atomic<const uint8_t*>> cached_;  // by row
};

}  // namespace enginebench
