#include "runtime/data/array_files.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.h"
#include "core/names.h"
#include "runtime/data/array_names.h"
#include "runtime/files/escaping.h"
#include "runtime/formats/idx.h"
#include "runtime/formats/npy.h"
#include "runtime/formats/npz.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

enum class ArrayFormat { idx, npz, npy };  // the first that a folder has is read

struct StoredArray {
  std::string origin() const {
    return format == ArrayFormat::npz ? fmt::format("{} of {}", label, path.string())
                                      : path.string();
  }
  // The NPZ file, or the folder, in which examples and labels lie together.
  fs::path container() const { return format == ArrayFormat::npz ? path : path.parent_path(); }

  ArrayFormat format;
  fs::path path;
  std::string label;  // the member's name, or the file's without its ending
  ArrayName name;
  Subset subset = Subset::train;
  int depth = 0;
  FileId file = nullptr;
};

// A file's format, and its name without the ending. A dot may stand for a hyphen.
std::optional<std::pair<ArrayFormat, std::string>> split_array_name(const std::string& name) {
  std::string plain = lower_case(name);
  if (plain.ends_with(".gz")) plain.resize(plain.size() - 3);
  std::ranges::replace(plain, '.', '-');
  for (const auto& [ending, format] :
       {std::pair<std::string_view, ArrayFormat>{"-idx3-ubyte", ArrayFormat::idx},
        {"-idx1-ubyte", ArrayFormat::idx},
        {"-npz", ArrayFormat::npz},
        {"-npy", ArrayFormat::npy}}) {
    if (plain.ends_with(ending)) return {{format, name.substr(0, plain.size() - ending.size())}};
  }
  return std::nullopt;
}

// An array whose own name does not say which part it is takes `subset`.
void add_arrays(const fs::path& path, ArrayFormat format, const std::string& stem, Subset subset,
                const DataSpec& model, std::vector<StoredArray>& arrays) {
  for (const std::string& label :
       format == ArrayFormat::npz ? NpzFile(path).names() : std::vector{stem}) {
    const ArrayName name = parse_array_name(label, model);
    arrays.push_back({format, path, label, name, name.subset.value_or(subset)});
  }
}

Array read_stored(const StoredArray& array, const MemoryBudget& budget) {
  if (array.format == ArrayFormat::npz)
    return read_npy(*NpzFile(array.path).open(array.label), budget);
  return (array.format == ArrayFormat::idx ? read_idx : read_npy)(*open_plain_or_gzip(array.path),
                                                                  budget);
}

Shape shape_of(const StoredArray& array) {
  if (array.format == ArrayFormat::npz)
    return read_npy_shape(*NpzFile(array.path).open(array.label));
  return (array.format == ArrayFormat::idx ? read_idx_shape
                                           : read_npy_shape)(*open_plain_or_gzip(array.path));
}

// The one with the lowest rank among those that `suits`. Throws if two share it.
template <typename Suits, typename Rank>
const StoredArray* best_array(const std::vector<StoredArray>& arrays, Suits suits, Rank rank) {
  // Of two copies of a file, the unpacked one is read.
  const auto full_rank = [&](const StoredArray* array) {
    return std::tuple(rank(*array), array->name.vagueness,
                      lower_case(array->path.extension().string()) == ".gz");
  };
  std::vector<const StoredArray*> found;
  for (const StoredArray& array : arrays) {
    if (suits(array)) found.push_back(&array);
  }
  std::ranges::stable_sort(found, {}, full_rank);
  if (found.empty()) return nullptr;
  const StoredArray& best = *found[0];
  const auto is_copy = [&](const StoredArray& other) {
    return best.format == ArrayFormat::idx && other.container() == best.container() &&
           lower_case(other.label) == lower_case(best.label);
  };
  for (const StoredArray* other : std::span(found).subspan(1)) {
    if (full_rank(other) != full_rank(&best) || is_copy(*other)) continue;
    throw bad_input("there are several data sets or labels to choose from ({} and {}); {}",
                    best.origin(), other->origin(),
                    other->path == best.path
                        ? "name the right arrays x and y"
                        : "name the one that you want with --data_dir, or give "
                          "each a folder of its own");
  }
  return &best;
}

const StoredArray* labels_for(const StoredArray& x, const std::vector<StoredArray>& arrays) {
  return best_array(
      arrays,
      [&](const StoredArray& y) {
        return y.name.role == ArrayRole::labels && y.subset == x.subset && y.format == x.format &&
               y.container() == x.container() &&
               (y.name.prefix == x.name.prefix || x.format != ArrayFormat::idx);
      },
      [&](const StoredArray& y) {
        return std::pair(y.name.subset != x.name.subset, y.name.prefix != x.name.prefix);
      });
}

bool may_have_other_inputs(const StoredArray& x, const DataSpec& model) {
  return !x.name.input.empty() || model.is_imported;
}

// Such as the attention_mask that goes with input_ids.
std::vector<StoredArray> other_inputs_for(const StoredArray& x, const DataSpec& model,
                                          std::vector<StoredArray> arrays) {
  std::erase_if(arrays, [&](const StoredArray& other) {
    return !may_have_other_inputs(x, model) || other.name.role != ArrayRole::other_input ||
           other.subset != x.subset || other.container() != x.container();
  });
  return arrays;
}

// Such as "series, store and y of data.npz".
std::string origin_of(const StoredArray& x, const StoredArray* y,
                      const std::vector<StoredArray>& others, const DataSpec& model) {
  const bool is_packed = x.format == ArrayFormat::npz;
  std::vector<std::string> names{is_packed ? x.label : x.origin()};
  const auto add = [&](const StoredArray& array) {
    names.push_back(is_packed ? array.label : array.path.filename().string());
  };
  for (const StoredArray& other : others) {
    if (std::ranges::count(model.inputs, other.name.input, &DataInput::name) > 0) add(other);
  }
  if (y != nullptr) add(*y);
  if (names.size() == 1) return x.origin();
  return fmt::format("{} and {}{}", fmt::join(names.begin(), names.end() - 1, ", "), names.back(),
                     is_packed ? " of " + x.path.string() : "");
}

Part part_of_arrays(const StoredArray& x, const StoredArray* y,
                    const std::vector<StoredArray>& others, const DataSpec& model) {
  Part part{origin_of(x, y, others, model), "", {x.file}};
  if (y == nullptr) {
    part.lacks_labels = fmt::format(
        "{} comes without labels; add the matching y array or labels-idx1-ubyte file", x.origin());
  } else {
    part.files.push_back(y->file);
  }
  const Shape shape = shape_of(x);
  part.size = counted(shape.empty() ? 0 : shape[0], "example");
  for (const StoredArray& other : others) part.files.push_back(other.file);
  const auto read_labels = [y = y != nullptr ? std::optional(*y)
                                             : std::nullopt](const MemoryBudget& budget) {
    return y ? std::optional(read_stored(*y, budget)) : std::nullopt;
  };
  part.preview = {shape, x.name.input == "input_ids", read_labels};
  for (const StoredArray& other : others)
    part.preview->other_shapes.emplace(other.name.input, shape_of(other));
  part.read_arrays = [x, read_labels, others](const MemoryBudget& budget) {
    LabelledArrays arrays{read_stored(x, budget), read_labels(budget)};
    for (const StoredArray& other : others)
      arrays.other_inputs.emplace(other.name.input, read_stored(other, budget));
    return arrays;
  };
  return part;
}

[[noreturn]] void refuse_array_names(const fs::path& path, const DataSpec& model,
                                     const std::vector<StoredArray>& arrays) {
  constexpr size_t kMostShown = 20;
  std::vector<std::string> names;
  for (const StoredArray& array : std::span(arrays).first(std::min(arrays.size(), kMostShown)))
    names.push_back(escaped(array.label));
  if (model.is_imported) {
    std::vector<std::string_view> wanted;
    wanted.reserve(model.inputs.size());
    for (const DataInput& input : model.inputs) wanted.push_back(input.name);
    throw bad_input(
        "{} holds the arrays [{}]; give them the names of the inputs of {} ({}), and call the "
        "labels labels",
        path.string(), fmt::join(names, ", "), model.name, join(wanted));
  }
  throw bad_input(
      "{} holds the arrays [{}]; name them x and y, or x_train, y_train, x_test and y_test, or "
      "input_ids and labels",
      path.string(), fmt::join(names, ", "));
}

ArrayFindings divide_arrays(const fs::path& path, const DataSpec& model,
                            std::vector<StoredArray> arrays) {
  const auto place = [](const StoredArray& array) {
    return std::tuple(array.name.role != ArrayRole::examples, array.depth, array.format);
  };
  const StoredArray first = std::ranges::min(arrays, {}, place);
  if (first.name.role != ArrayRole::examples) refuse_array_names(path, model, arrays);
  std::erase_if(arrays, [&](const StoredArray& array) {
    return array.depth != first.depth || array.format != first.format;
  });

  ArrayFindings found;
  found.depth = first.depth;
  std::vector<const StoredArray*> used;
  for (const Subset subset : {Subset::train, Subset::validation, Subset::test}) {
    const auto has_role = [&](ArrayRole role) {
      return [=](const StoredArray& array) {
        return array.name.role == role && array.subset == subset;
      };
    };
    const StoredArray* x = best_array(arrays, has_role(ArrayRole::examples),
                                      [](const StoredArray& array) { return !array.name.subset; });
    if (x != nullptr) {
      used.insert(used.end(), {x, labels_for(*x, arrays)});
      found.parts[subset] =
          part_of_arrays(*x, used.back(), other_inputs_for(*x, model, arrays), model);
      if (x->format != ArrayFormat::idx) found.shape = shape_of(*x);
    } else if (const auto y = std::ranges::find_if(arrays, has_role(ArrayRole::labels));
               y != arrays.end() && subset != Subset::train && y->name.vagueness <= 1) {
      throw bad_input("{} has {} labels ({}) but no {} images; add them, or remove the labels",
                      path.string(), title_of(subset), y->origin(), title_of(subset));
    }
  }
  // Whole files that are not used are reported with those of all other kinds.
  for (const StoredArray& array : arrays) {
    const auto shares_its_file = [&](const StoredArray* other) {
      return other != nullptr && other->path == array.path;
    };
    const bool is_an_input =
        array.name.role == ArrayRole::other_input && may_have_other_inputs(first, model);
    if (!is_an_input && std::ranges::count(used, &array) == 0 &&
        std::ranges::any_of(used, shares_its_file))
      found.report.leave_out("array", array.origin());
  }
  return found;
}

// The labels are those that the same file would get as part of its folder.
ArrayFindings find_lone_array(const fs::path& path, ArrayFormat format, const DataSpec& model) {
  const auto own = split_array_name(path.filename().string());
  std::vector<StoredArray> arrays;
  add_arrays(path, format, own ? own->second : "", Subset::train, model, arrays);
  const StoredArray x = arrays[0];
  std::error_code unlisted;
  if (x.name.role == ArrayRole::examples) {
    for (const auto& entry : fs::directory_iterator(x.container() / ".", unlisted)) {
      const auto other = split_array_name(entry.path().filename().string());
      if (!other || other->first != format || other->second.starts_with('.')) continue;
      add_arrays(x.container() / entry.path().filename(), format, other->second, Subset::train,
                 model, arrays);
    }
    std::erase_if(arrays, [&](const StoredArray& y) { return y.name.prefix != x.name.prefix; });
  }
  ArrayFindings found;
  found.parts[Subset::train] =
      part_of_arrays(x, x.name.role == ArrayRole::examples ? labels_for(x, arrays) : nullptr,
                     other_inputs_for(x, model, arrays), model);
  return found;
}

}  // namespace

ArrayFindings find_arrays(const Folder& top, const DataSpec& model) {
  std::vector<StoredArray> arrays;
  std::optional<Error> damage;
  top.for_each_file([&](const Folder& folder, const std::string& name) {
    const auto parts = split_array_name(name);
    if (!parts) return;
    const auto& [format, stem] = *parts;
    const size_t first = arrays.size();
    try {
      add_arrays(folder.path / name, format, stem,
                 subset_named(stem).value_or(folder.subset.value_or(Subset::train)), model, arrays);
    } catch (const Error& error) {
      damage = error;
    }
    for (StoredArray& array : std::span(arrays).subspan(first)) {
      array.depth = folder.depth;
      array.file = &name;
    }
  });
  if (arrays.empty() && damage) throw Error(*damage);
  if (arrays.empty()) return {};
  // A lone file is all of the data, even if it is called test.npz.
  const auto holds_examples = [](const StoredArray& array) {
    return array.name.role == ArrayRole::examples;
  };
  if (std::ranges::count_if(arrays, holds_examples) == 1) {
    for (StoredArray& array : arrays) array.subset = array.name.subset.value_or(Subset::train);
  }
  ArrayFindings found = divide_arrays(top.path, model, std::move(arrays));
  if (damage) found.report.warn(damage->what());
  return found;
}

ArrayFindings find_arrays_in_file(const fs::path& path, const DataSpec& model) {
  std::string start(kNpyMagic.size(), '\0');
  start.resize(open_plain_or_gzip(path)->read_some(std::as_writable_bytes(std::span(start))));
  if (start == kNpyMagic) return find_lone_array(path, ArrayFormat::npy, model);
  if (is_idx(start)) return find_lone_array(path, ArrayFormat::idx, model);
  if (!start.starts_with("PK")) {
    throw bad_input(
        "{} is {}; give a folder, or an NPZ, NPY, IDX or TFRecord file, and unpack an archive "
        "first",
        path.string(), start.empty() ? "empty" : "in no known data format");
  }
  std::vector<StoredArray> arrays;
  add_arrays(path, ArrayFormat::npz, "", Subset::train, model, arrays);
  if (arrays.empty())
    throw bad_input("{} is a zip archive with no arrays; unpack it, and name the folder",
                    path.string());
  return divide_arrays(path, model, std::move(arrays));
}

bool may_label(const std::string& name, const std::string& examples, const DataSpec& model) {
  const auto x = split_array_name(examples);
  const auto y = split_array_name(name);
  return x && y && x->first == y->first && y->first != ArrayFormat::npz &&
         parse_array_name(y->second, model).role.value_or(ArrayRole::examples) !=
             ArrayRole::examples;
}

bool has_array_name(const std::string& name, const DataSpec& model) {
  const auto parts = split_array_name(name);
  return parts && (parts->first != ArrayFormat::npy ||
                   parse_array_name(parts->second, model).role.has_value());
}

}  // namespace enginebench
