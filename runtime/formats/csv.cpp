#include "runtime/formats/csv.h"

#include <csv.h>

#include <algorithm>
#include <map>
#include <memory>

#include "core/error.h"
#include "core/names.h"
#include "runtime/files/escaping.h"
#include "runtime/files/text.h"

namespace enginebench {
namespace {

constexpr int64_t kMostCsvBytes = int64_t{1} << 30;
constexpr size_t kMostCsvColumns = 100000;

// With its line end, whichever that is.
std::string_view take_line(std::string_view& text) {
  size_t size = std::min(text.find_first_of("\r\n"), text.size());
  size += text.substr(size).starts_with("\r\n") ? 2 : 1;
  const std::string_view line = text.substr(0, size);
  text.remove_prefix(line.size());
  return line;
}

}  // namespace

CsvFile::CsvFile(const std::filesystem::path& path, const MemoryBudget& budget)
    : path_(path.string()) {
  const std::string text = decoded_text(read_text(path, kMostCsvBytes, "a table"));
  if (text.starts_with("PK\3\4") || text.starts_with("\xD0\xCF\x11\xE0"))
    throw bad_input("{} is a workbook, not text; save its sheet as CSV", path_);

  // Which 8-bit encoding it is instead cannot be told, and a wrong guess would change categories.
  if (as_json_stores_it(text) != text)
    throw bad_input("{} is not in UTF-8 or UTF-16; save it as \"CSV UTF-8\"", path_);

  // A comma may be a decimal one, so any other separator that fits as well wins.
  constexpr size_t kRowsToJudgeBy = 200;
  constexpr size_t kBytesToJudgeBy = size_t{4} << 20U;
  size_t most_regular = 0;
  for (const char separator : {'\t', ';', '|', ','}) {
    CsvFile sample;
    sample.parse(std::string_view(text).substr(0, kBytesToJudgeBy), separator, kRowsToJudgeBy);
    if (sample.regular_rows() <= most_regular) continue;
    most_regular = sample.regular_rows();
    separator_ = separator;
  }

  const int64_t lines = std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
  const int64_t cells = lines + std::ranges::count(text, separator_);
  budget.require(
      std::ssize(text) + cells * int64_t{sizeof(uint32_t)} + lines * int64_t{sizeof(Row)}, path_);
  cells_.reserve(text.size());
  starts_.reserve(cells + 2);
  rows_.reserve(lines + 1);
  if (const int64_t line = parse(text, separator_, SIZE_MAX))
    throw bad_input("line {} of {} opens a quote that is never closed; close it", line, path_);
  if (rows_.empty()) throw bad_input("{} is empty; give a table with a header and rows", path_);
  if (std::ranges::max(rows_, {}, &Row::width).width > kMostCsvColumns)
    throw bad_input("{} has more than {} columns; save it as an NPZ file", path_, kMostCsvColumns);
}

int64_t CsvFile::parse(std::string_view text, char separator, size_t most_rows) {
  csv_parser state{};
  csv_init(&state, 0);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> parser(&state, csv_free);
  csv_set_delim(&state, separator);
  csv_set_blk_size(&state, size_t{1} << 20U);
  const auto on_cell = [](void* bytes, size_t size, void* file) {
    static_cast<CsvFile*>(file)->add_cell({static_cast<const char*>(bytes), size});
  };
  const auto on_row = [](int /*line_end*/, void* file) { static_cast<CsvFile*>(file)->end_row(); };
  // Line by line, as the library does not count them.
  for (int64_t number = 1; !text.empty() && rows_.size() < most_rows; ++number) {
    const std::string_view line = take_line(text);
    if (open_row_.line == 0 && line.find_first_not_of(" \t\r\n") == std::string_view::npos)
      continue;
    if (open_row_.line == 0) open_row_.line = number;
    if (csv_parse(&state, line.data(), line.size(), on_cell, on_row, this) != line.size())
      throw std::bad_alloc();
  }
  csv_parse(&state, "\n", 1, on_cell, on_row, this);
  return open_row_.line;
}

void CsvFile::add_cell(std::string_view cell) {
  cells_ += trimmed(cell);
  starts_.push_back(cells_.size());
  ++open_row_.width;
}

void CsvFile::end_row() {
  if (starts_[open_row_.first_cell] < cells_.size()) rows_.push_back(open_row_);
  open_row_ = {starts_.size() - 1, 0, 0};
}

size_t CsvFile::regular_rows() const {
  std::map<size_t, size_t> counts;
  size_t most = 0;
  for (const Row& row : rows_) {
    if (row.width > 1) most = std::max(most, ++counts[row.width]);
  }
  return most;
}

std::string_view CsvFile::cell(size_t row, size_t column) const {
  if (column >= width(row)) return {};
  const size_t index = rows_[row].first_cell + column;
  return std::string_view(cells_).substr(starts_[index], starts_[index + 1] - starts_[index]);
}

bool has_csv_name(const std::string& name) {
  const std::string lowered = lower_case(name);
  return lowered.ends_with(".csv") || lowered.ends_with(".tsv");
}

}  // namespace enginebench
