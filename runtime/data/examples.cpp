#include "runtime/data/examples.h"

#include <zlib.h>

#include <cstring>
#include <numeric>

#include "core/error.h"
#include "core/random.h"

namespace enginebench {

Examples::Examples(ExampleTable table) : Examples(std::move(table), nullptr, nullptr) {}

Examples::Examples(ExampleTable table, std::shared_ptr<ImageSet> images,
                   std::shared_ptr<DataReport> report)
    : shared_(std::make_shared<Shared>(Shared{std::make_shared<ExampleTable>(std::move(table)),
                                              std::move(images), std::move(report)})),
      rows_(shared_->table->count) {
  std::iota(rows_.begin(), rows_.end(), 0);
}

// Not std::shuffle, whose order differs between standard libraries.
Examples Examples::shuffled(uint64_t key) const {
  Examples result = *this;
  result.fingerprint_.reset();
  for (int64_t i = count() - 1; i > 0; --i) {
    std::swap(result.rows_[i], result.rows_[random_below(key, i, i + 1)]);
  }
  return result;
}

Examples Examples::slice(int64_t first, int64_t count) const {
  Examples result;
  result.shared_ = shared_;
  result.rows_.assign(rows_.begin() + first, rows_.begin() + first + count);
  return result;
}

int64_t Examples::row_at(int64_t position) const {
  const int64_t row = rows_[position % rows_.size()];
  const auto stand_in = shared_->stand_ins.find(row);
  return stand_in == shared_->stand_ins.end() ? row : stand_in->second;
}

void Examples::gather(size_t column, int64_t first, int64_t count, std::byte* to) const {
  const ExampleTable::Column& from = shared_->table->columns[column];
  const int64_t size = from.example_bytes;
  const auto example = [&](int64_t n) { return &from.bytes[row_at(first + n) * size]; };
  // Shuffled examples are too short for the hardware to see them coming.
  constexpr int64_t kAhead = 4;
  constexpr int64_t kMostPrefetched = 1024;
  for (int64_t n = 0; n < count; ++n) {
    const std::byte* later = example(n + kAhead);
    for (int64_t at = 0; at < std::min(size, kMostPrefetched); at += 64)
      __builtin_prefetch(later + at);
    std::memcpy(to + n * size, example(n), size);
  }
}

ImageSet::Loaded Examples::load_stand_in(int64_t position, const std::string& fault,
                                         std::byte* to) const {
  const ImageList& list = images()->list();
  const int64_t failed = rows_[position % count()];
  // All that fail on the way get the same stand-in, so that none of them is tried again.
  std::vector<std::pair<int64_t, std::string>> faults{{failed, fault}};
  for (int64_t later = shared_->stand_ins.contains(failed) ? 0 : 1; later < count(); ++later) {
    const int64_t row = row_at(position + later);
    ImageSet::Loaded loaded = images()->load({&row, 1}, augmentation_key_, to)[0];
    if (!loaded.fault.empty()) {
      faults.emplace_back(row, loaded.fault);
      continue;
    }
    for (const auto& [bad, kind] : faults) {
      if (shared_->stand_ins.insert_or_assign(bad, row).second)
        shared_->report->skip(kind, list.name_of(list.entries[bad]));
    }
    return loaded;
  }
  throw bad_input("none of the {} images can be read, for one because of this: {} ({})", count(),
                  fault, list.name_of(list.entries[failed]));
}

void Examples::load_images(int64_t first, int64_t count, std::byte* to) const {
  std::vector<int64_t> rows(count);
  for (int64_t n = 0; n < count; ++n) rows[n] = row_at(first + n);
  std::vector<ImageSet::Loaded> results = images()->load(rows, augmentation_key_, to);
  std::vector<ExampleTable::Column>& columns = shared_->table->columns;
  for (int64_t n = 0; n < count; ++n) {
    if (!results[n].fault.empty())
      results[n] = load_stand_in(first + n, results[n].fault, to + n * images()->image_bytes());
    if (!images()->holds_photos() || columns.size() < 2) continue;
    // A TFRecord's label may be unknown until now.
    std::memcpy(&columns[1].bytes[row_at(first + n) * sizeof(int32_t)], &results[n].label,
                sizeof(int32_t));
  }
}

void Examples::fill(Executable& step, int64_t first, int64_t count, bool with_targets) const {
  const bool wraps = first + count > this->count();
  if (images() != nullptr) {
    load_images(first, count, step.input(0).data());
  } else if (!wraps && step.select_rows(shared_->table, std::span(rows_).subspan(first, count))) {
    return;
  } else {
    gather(0, first, count, step.input(0).data());
  }
  for (size_t column = 1; with_targets && column < shared_->table->columns.size(); ++column) {
    gather(column, first, count, step.input(static_cast<int>(column)).data());
  }
  step.send_inputs();
}

uint64_t Examples::labels_fingerprint() const {
  uint64_t hash = count();
  if (count() == 0) return hash;
  for (const std::vector<uint32_t>& head : labels<uint32_t>(0, count())) {
    for (const uint32_t bits : head) hash = derive_key(hash, bits);
  }
  return hash;
}

uint64_t Examples::fingerprint() const {
  if (fingerprint_) return *fingerprint_;
  uint64_t hash = labels_fingerprint();
  for (const int64_t row : rows_) {
    const ExampleTable::Column& inputs = shared_->table->columns[0];
    hash = derive_key(
        hash,
        images() != nullptr
            ? images()->list().entries[row].checksum
            : crc32_z(0, reinterpret_cast<const Bytef*>(&inputs.bytes[row * inputs.example_bytes]),
                      inputs.example_bytes));
  }
  return fingerprint_.emplace(hash);
}

uint64_t TrainingData::labels_fingerprint() const {
  return derive_key(train.labels_fingerprint(), validation.labels_fingerprint());
}

uint64_t TrainingData::fingerprint() const {
  return derive_key(train.fingerprint(), validation.fingerprint());
}

int64_t cache_images(const TrainingData& data, int64_t bytes) {
  // Training never shows the same view of a photo twice.
  ImageSet* images = data.train.images();
  if (images == nullptr) return 0;
  if (!images->holds_photos())
    return images->reserve_cache(data.train.count() + data.validation.count(), bytes);
  return data.validation.count() > 0
             ? data.validation.images()->reserve_cache(data.validation.count(), bytes)
             : 0;
}

}  // namespace enginebench
