#include "tools/cli/output_paths.h"

#include <algorithm>

#include "core/error.h"
#include "runtime/files/atomic_file.h"
#include "tools/cli/flag_value.h"

namespace enginebench::cli {
namespace {

namespace fs = std::filesystem;

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return !fs::is_other(a, ignored) && resolved(a) == resolved(b);
}

}  // namespace

void make_train_dir(const Options& options) {
  if (!options.train_dir || !options.train.save) return;
  std::error_code error;
  fs::create_directories(*options.train_dir, error);
  if (error)
    throw bad_input("cannot make the folder {}: {}; choose another --train_dir",
                    options.train_dir->string(), error.message());
}

void check_output_paths(const Options& options) {
  std::vector<fs::path> taken = options.data;
  for (const fs::path& list : options.files)
    std::ranges::copy(FlagValue("", list.native()).paths(), std::back_inserter(taken));
  if (options.against) taken.push_back(*options.against);
  const auto check = [&](std::string_view flag, const std::optional<fs::path>& path) {
    if (!path) return;
    if (*path == "-") throw bad_input("--{} needs a file's name, not -", flag);
    check_writable(*path);
    for (const fs::path& other : taken) {
      if (!same_file(*path, other)) continue;
      throw bad_input("--{} would overwrite {}, which this run uses; choose another name", flag,
                      other.string());
    }
    taken.push_back(*path);
  };
  check("save", options.train.save);  // may be the file that training starts from
  if (options.weights) taken.push_back(*options.weights);
  check("output", options.output);
  if (options.json != "-") check("json", options.json);
}

}  // namespace enginebench::cli
