#include "runtime/data/image_set.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <zlib.h>

#include <cstring>
#include <utility>

#include "core/random.h"
#include "runtime/data/transforms/donkey_style.h"
#include "runtime/data/transforms/photo_style.h"
#include "runtime/data/transforms/pillow_style.h"
#include "runtime/data/transforms/resample.h"
#include "runtime/files/bad_record.h"
#include "runtime/formats/images/decode.h"
#include "runtime/formats/tfrecord.h"
#include "runtime/host/resources.h"

namespace enginebench {
namespace {

Image image_in_row(const Array& images, int64_t row) {
  Image image({images.shape[1], images.shape[2]});
  const int64_t size = images.size() / images.shape[0];
  const int64_t copies = std::ssize(image.bytes) / size;  // 3 of a grey pixel
  for (int64_t i = 0; i < size; ++i)
    std::fill_n(&image.bytes[i * copies], copies,
                std::to_integer<uint8_t>(images.bytes[row * size + i]));
  return image;
}

}  // namespace

// The caller is one of them. On the CPU they take turns with the threads that compute.
struct ImageSet::Workers {
  explicit Workers(int threads) {
    const OnAllCores unpinned;  // TBB takes its cores from the first thread that calls it
    arena.initialize(std::min(threads, tbb::this_task_arena::max_concurrency()));
  }

  // Calls work(i, label) for each i below `count`.
  template <typename Work>
  std::vector<Loaded> try_each(size_t count, Work work) {
    std::vector<Loaded> results(count);
    const OnAllCores unpinned;
    arena.execute([&] {
      tbb::parallel_for(size_t{0}, count, [&](size_t i) {
        try {
          work(i, results[i].label);
        } catch (const BadRecord& fault) {
          results[i].fault = fault.what();
        }
      });
    });
    return results;
  }

  tbb::task_arena arena;
};

ImageSet::ImageSet(ImageList list, const DataSpec& model, int64_t classes,
                   Augmentations augmentations, int threads)
    : list_(std::move(list)),
      size_{model.input_shape[0], model.input_shape[1]},
      channels_(model.input_shape[2]),
      mask_(size_, model.preprocessing),
      masks_last_(model.preprocessing.masks_last.value_or(false)),
      resizing_(model.preprocessing.resizing),
      holds_photos_(!model.takes_tubs()),
      classes_(classes),
      augmentations_(augmentations),
      workers_(std::make_unique<Workers>(threads)) {}

ImageSet::~ImageSet() = default;

int64_t ImageSet::working_bytes() const {
  constexpr int64_t kForEachThread = int64_t{1} << 20;
  constexpr int64_t kCopies = 3;  // the file, the pixels, and a decoder's own
  return workers_->arena.max_concurrency() *
         (kForEachThread + kCopies * std::max(largest_bytes_.load(), colour_bytes()));
}

ImageSet::Original ImageSet::read(const ImageList::Entry& entry, int32_t& label) {
  if (const auto array = list_.arrays.find(entry.file); array != list_.arrays.end()) {
    label = static_cast<int32_t>(entry.labels[0]);
    Image image = image_in_row(array->second, entry.offset);
    std::string bytes(image.bytes.begin(), image.bytes.end());
    return {std::move(image), {}, std::move(bytes)};
  }
  const bool is_whole_file = entry.offset < 0;
  const RecordFile file = list_.open(entry);
  PhotoExample example = is_whole_file ? PhotoExample{file.read_all(), entry.labels[0], {}}
                                       : read_photo_example(file, entry.offset);
  if (classes_ > 0) {
    if (!example.label) throw BadRecord("record without image/class/label");
    if (*example.label < 0 || *example.label >= classes_)
      throw BadRecord("label beyond the model's classes");
    label = static_cast<int32_t>(*example.label);
  }
  Original original{decode_image(example.encoded), std::move(example.objects),
                    std::move(example.encoded)};
  const int64_t bytes = std::ssize(original.image.bytes);
  for (int64_t largest = 0;
       largest < bytes && !largest_bytes_.compare_exchange_weak(largest, bytes);) {
  }
  return original;
}

void ImageSet::drop_unusable(DataReport& report, const std::function<void(double)>& progress) {
  constexpr size_t kAtOnce = 1024;
  std::vector<ImageList::Entry>& entries = list_.entries;
  size_t kept = 0;
  for (size_t first = 0; first < entries.size(); first += kAtOnce) {
    const auto results = workers_->try_each(
        std::min(kAtOnce, entries.size() - first), [&](size_t i, int32_t& label) {
          const std::string file = read(entries[first + i], label).encoded;
          entries[first + i].checksum =
              crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), file.size());
        });
    for (size_t i = 0; i < results.size(); ++i) {
      ImageList::Entry& entry = entries[first + i];
      if (!results[i].fault.empty()) {
        report.skip(results[i].fault, list_.name_of(entry));
        list_.dropped.push_back({kept, list_.name_of(entry), results[i].fault});
        continue;
      }
      if (holds_photos_) entry.labels[0] = results[i].label;
      entries[kept++] = entry;
    }
    if (progress)
      progress(static_cast<double>(first + results.size()) / static_cast<double>(entries.size()));
  }
  entries.resize(kept);
}

void ImageSet::take_over(ImageSet& other) {
  list_.append(std::exchange(other.list_, {}));
  largest_bytes_ = std::max(largest_bytes_.load(), other.largest_bytes_.load());
}

int64_t ImageSet::reserve_cache(int64_t images, int64_t bytes) {
  const int64_t index_bytes = std::ssize(list_.entries) * int64_t{sizeof(void*)};
  if (cache_ || bytes <= index_bytes) return 0;
  cache_capacity_ = std::min(images, (bytes - index_bytes) / slot_bytes());
  cache_ = std::make_unique_for_overwrite<uint8_t[]>(cache_capacity_ * slot_bytes());
  cached_ = decltype(cached_)(list_.entries.size());
  return index_bytes + cache_capacity_ * slot_bytes();
}

// The first to come stay: in a shuffled order, no other choice would be hit more often.
Image ImageSet::fixed_view(int64_t row, int32_t& label) {
  if (const uint8_t* slot = cached_.empty() ? nullptr : cached_[row].load()) {
    Image image(size_);
    std::memcpy(image.bytes.data(), slot, colour_bytes());
    std::memcpy(&label, slot + colour_bytes(), sizeof label);
    return image;
  }
  Image image = read(list_.entries[row], label).image;
  if (holds_photos_)
    image = resizing_ ? resized_middle(image, size_, *resizing_) : central_view(image, size_);
  if (image.size != size_) image = resize_bicubic(image, size_);
  if (!masks_last_) mask_.apply(std::as_writable_bytes(std::span(image.bytes)));
  if (const int64_t place = cached_.empty() ? cache_capacity_ : cache_used_++;
      place < cache_capacity_) {
    uint8_t* slot = &cache_[place * slot_bytes()];
    std::memcpy(slot, image.bytes.data(), colour_bytes());
    std::memcpy(slot + colour_bytes(), &label, sizeof label);
    cached_[row] = slot;
  }
  return image;
}

Image ImageSet::random_crop(int64_t row, uint64_t key, int32_t& label) {
  const Original photo = read(list_.entries[row], label);
  return resizing_ ? resized_random_part(photo.image, size_, *resizing_, augmentations_.least_area,
                                         key, augmentations_.mirror)
                   : random_view(photo.image, photo.objects, size_, key, augmentations_.mirror);
}

Image ImageSet::random_variant(int64_t row, uint64_t key, int32_t& label) {
  if (holds_photos_) {
    Image view =
        augmentations_.crop ? random_crop(row, derive_key(key, 0), label) : fixed_view(row, label);
    if (!augmentations_.crop && augmentations_.mirror) mirror_at_random(view, derive_key(key, 0));
    if (augmentations_.distortions) distort_colours(view, derive_key(key, 1));
    return view;
  }
  Image frame = fixed_view(row, label);
  if (augmentations_.brightness) vary_brightness(frame, derive_key(key, 0));
  if (augmentations_.blur) vary_sharpness(frame, derive_key(key, 1));
  return frame;
}

std::vector<ImageSet::Loaded> ImageSet::load(std::span<const int64_t> rows,
                                             std::optional<uint64_t> key, std::byte* to) {
  return workers_->try_each(rows.size(), [&](size_t i, int32_t& label) {
    Image image = key ? random_variant(rows[i], derive_key(*key, rows[i]), label)
                      : fixed_view(rows[i], label);
    if (masks_last_) mask_.apply(std::as_writable_bytes(std::span(image.bytes)));
    if (channels_ == 1)
      return write_grey(image, reinterpret_cast<uint8_t*>(to + i * image_bytes()));
    std::memcpy(to + i * image_bytes(), image.bytes.data(), image_bytes());
  });
}

}  // namespace enginebench
