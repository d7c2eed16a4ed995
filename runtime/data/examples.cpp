#include "runtime/data/examples.h"

#include <zlib.h>

#include <cstring>
#include <numeric>

#include "core/error.h"
#include "core/random.h"
#include "runtime/data/labels.h"

namespace enginebench {

Examples::Examples(ExampleTable table)
    : shared_(std::make_shared<Shared>(Shared{std::make_shared<ExampleTable>(std::move(table))})),
      rows_(shared_->table->count) {
  std::iota(rows_.begin(), rows_.end(), 0);
}

Examples::Examples(ExampleTable table, const DataSpec& model, std::shared_ptr<ImageSet> images,
                   std::shared_ptr<DataReport> report)
    : Examples(std::move(table)) {
  shared_->images = std::move(images);
  shared_->report = std::move(report);
  shared_->inputs = model.input_count();
  for (size_t column = 0; model.takes_tokens && column < model.inputs.size(); ++column) {
    if (model.inputs[column].is_mask()) shared_->mask_column = column;
  }
  shared_->has_binary_targets = model.heads.front().is_binary();
  if (shared_->table->input_type != DType::u8) return;
  for (const Scaling& scaling : model.preprocessing.channel_scaling) {
    std::array<float, 256>& levels = shared_->levels.emplace_back();
    for (int byte = 0; byte < 256; ++byte)
      levels[byte] = static_cast<float>((byte / 255.0 - scaling.mean) / scaling.deviation);
  }
}

void shuffle_rows(std::vector<int64_t>& rows, uint64_t key) {
  for (int64_t i = std::ssize(rows) - 1; i > 0; --i)
    std::swap(rows[i], rows[random_below(key, i, i + 1)]);
}

Examples Examples::shuffled(uint64_t key) const {
  Examples result = *this;
  result.fingerprint_.reset();
  shuffle_rows(result.rows_, key);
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

void Examples::set_label(int64_t row, int32_t label) const {
  ExampleTable::Column& column = shared_->table->columns[1];
  std::byte* to = &column.bytes.to_change()[row * column.example_bytes];
  const int64_t width = column.example_bytes / int64_t{sizeof(float)};
  if (!shared_->has_binary_targets) std::memcpy(to, &label, sizeof label);
  for (int64_t unit = 0; shared_->has_binary_targets && unit < width; ++unit) {
    const float target = binary_target(label, unit, width);
    std::memcpy(to + unit * sizeof target, &target, sizeof target);
  }
}

void Examples::load_images(int64_t first, int64_t count, std::byte* to) const {
  std::vector<int64_t> rows(count);
  for (int64_t n = 0; n < count; ++n) rows[n] = row_at(first + n);
  std::vector<ImageSet::Loaded> results = images()->load(rows, augmentation_key_, to);
  const std::vector<ExampleTable::Column>& columns = shared_->table->columns;
  for (int64_t n = 0; n < count; ++n) {
    if (!results[n].fault.empty())
      results[n] = load_stand_in(first + n, results[n].fault, to + n * images()->image_bytes());
    if (!images()->holds_photos() || columns.size() < 2) continue;
    // A TFRecord's label may be unknown until now.
    set_label(row_at(first + n), results[n].label);
  }
}

void Examples::load_first_input(int64_t first, int64_t count, std::byte* to) const {
  const auto& levels = shared_->levels;
  std::vector<std::byte> pixels(levels.empty() ? 0
                                               : count * shared_->table->columns[0].example_bytes);
  std::byte* bytes = levels.empty() ? to : pixels.data();
  images() != nullptr ? load_images(first, count, bytes) : gather(0, first, count, bytes);
  auto* values = reinterpret_cast<float*>(to);
  for (size_t i = 0; i < pixels.size();) {
    for (const std::array<float, 256>& channel : levels)
      *values++ = channel[std::to_integer<size_t>(pixels[i++])];
  }
}

void Examples::fill(Executable& step, int64_t first, int64_t count, bool with_targets) const {
  const bool is_in_table =
      images() == nullptr && shared_->levels.empty() && first + count <= this->count();
  if (is_in_table && step.select_rows(shared_->table, std::span(rows_).subspan(first, count)))
    return;
  load_first_input(first, count, step.input(0).data());
  const size_t columns = with_targets ? shared_->table->columns.size() : shared_->inputs;
  for (size_t column = 1; column < columns; ++column)
    gather(column, first, count, step.input(static_cast<int>(column)).data());
  step.send_inputs();
}

int64_t Examples::counted_labels(int64_t first, int64_t count) const {
  return count == 0 ? 0 : std::ranges::count_if(labels(first, count)[0], [](int32_t label) {
    return label >= 0;
  });
}

std::vector<bool> Examples::present_tokens(int64_t example) const {
  std::vector<int32_t> mask(shared_->table->columns[0].example_bytes / sizeof(int32_t), 1);
  if (shared_->mask_column)
    gather(*shared_->mask_column, example, 1, reinterpret_cast<std::byte*>(mask.data()));
  return {mask.begin(), mask.end()};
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
    for (const ExampleTable::Column& input :
         std::span(shared_->table->columns).first(shared_->inputs)) {
      const int64_t size = input.example_bytes;
      hash = derive_key(
          hash, images() != nullptr
                    ? images()->list().entries[row].checksum
                    : crc32_z(0, reinterpret_cast<const Bytef*>(&input.bytes[row * size]), size));
    }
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
  ImageSet* images = data.train.images();
  if (images == nullptr) return 0;
  const int64_t taken =
      images->trains_on_fixed_views()
          ? images->reserve_cache(data.train.count() + data.validation.count(), bytes)
          : 0;
  ImageSet* held_out = data.validation.count() > 0 ? data.validation.images() : nullptr;
  if (held_out == nullptr || !images->holds_photos()) return taken;
  return taken + held_out->reserve_cache(data.validation.count(), bytes - taken);
}

}  // namespace enginebench
