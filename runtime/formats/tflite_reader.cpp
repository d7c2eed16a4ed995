// Field numbers are those of version 3 of TensorFlow Lite's schema.
#include "runtime/formats/tflite_reader.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

#include "core/error.h"
#include "runtime/files/text.h"

namespace enginebench::tflite {
namespace {

struct Damaged {};

void require_sound(bool is_sound) {
  if (!is_sound) throw Damaged{};
}

// A table whose fields are verified as they are read.
class CheckedTable {
 public:
  CheckedTable(const flatbuffers::Table* table, flatbuffers::Verifier& verifier)
      : table_(table), verifier_(&verifier) {
    require_sound(table->VerifyTableStart(verifier) && verifier.EndTable());
  }

  template <typename T>
  T number(int field, T usual = {}) const {
    require_sound(has_room_for<T>(table_, slot(field)));
    return table_->GetField<T>(slot(field), usual);
  }

  // Null if it is absent.
  template <typename T>
  const flatbuffers::Vector<T>* list(int field) const {
    const auto* items = pointer<flatbuffers::Vector<T>>(field);
    require_sound(verifier_->VerifyVector(items));
    return items;
  }

  std::vector<int32_t> integers(int field) const {
    constexpr size_t kMost = 64;
    const auto* items = list<int32_t>(field);
    if (items == nullptr) return {};
    require_sound(items->size() <= kMost);
    return {items->begin(), items->end()};
  }

  std::optional<CheckedTable> child(int field) const {
    const auto* table = pointer<flatbuffers::Table>(field);
    return table == nullptr ? std::nullopt : std::optional(CheckedTable(table, *verifier_));
  }

  std::vector<CheckedTable> children(int field) const {
    const auto* items = list<flatbuffers::Offset<flatbuffers::Table>>(field);
    std::vector<CheckedTable> tables;
    for (flatbuffers::uoffset_t i = 0; items != nullptr && i < items->size(); ++i)
      tables.emplace_back(items->Get(i), *verifier_);
    return tables;
  }

 private:
  static flatbuffers::voffset_t slot(int field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }
  // FlatBuffers 2 added the alignment.
  template <typename T, typename Table>
  bool has_room_for(const Table* table, flatbuffers::voffset_t place) const {
    if constexpr (requires { table->template VerifyField<T>(*verifier_, place); }) {
      return table->template VerifyField<T>(*verifier_, place);
    } else {
      return table->template VerifyField<T>(*verifier_, place, sizeof(T));
    }
  }
  template <typename T>
  const T* pointer(int field) const {
    require_sound(table_->VerifyOffset(*verifier_, slot(field)));
    return table_->GetPointer<const T*>(slot(field));
  }

  const flatbuffers::Table* table_;
  flatbuffers::Verifier* verifier_;
};

Document::Operation operation_in(const CheckedTable& table, std::span<const CheckedTable> codes) {
  const auto index = table.number<uint32_t>(0);
  require_sound(index < codes.size());
  // Older files have only the first field.
  const int32_t code =
      std::max<int32_t>(codes[index].number<uint8_t>(0), codes[index].number<int32_t>(3));
  Document::Operation operation{static_cast<Operator>(code), table.integers(1), table.integers(2)};
  const std::optional<CheckedTable> options = table.child(4);
  if (!options) return operation;
  if (operation.code == Operator::dense) operation.activation = options->number<uint8_t>(0);
  if (operation.code != Operator::conv) return operation;
  operation.activation = options->number<uint8_t>(3);
  const auto stride = options->number<int32_t>(1);
  if (options->number<uint8_t>(0) == kUnpadded && options->number<int32_t>(2) == stride &&
      options->number<int32_t>(4, 1) == 1 && options->number<int32_t>(5, 1) == 1)
    operation.plain_stride = stride;
  return operation;
}

std::vector<int32_t> outputs_by_name(const CheckedTable& signature) {
  std::map<std::string_view, int32_t> by_name;
  for (const CheckedTable& output : signature.children(1)) {
    const auto* name = output.list<char>(0);
    require_sound(name != nullptr);
    by_name[{name->data(), name->size()}] = output.number<int32_t>(1);
  }
  std::vector<int32_t> outputs;
  outputs.reserve(by_name.size());
  for (const auto& [name, tensor] : by_name) outputs.push_back(tensor);
  return outputs;
}

void read_main_graph(Document& document) {
  const auto* start = reinterpret_cast<const uint8_t*>(document.bytes.data());
  flatbuffers::Verifier verifier(start, document.bytes.size());
  require_sound(verifier.VerifyOffset(0) != 0);
  const CheckedTable model(flatbuffers::GetRoot<flatbuffers::Table>(start), verifier);
  const std::vector<CheckedTable> graphs = model.children(2);
  const std::vector<CheckedTable> buffers = model.children(4);
  require_sound(!graphs.empty());

  for (const CheckedTable& table : graphs[0].children(0)) {
    const std::vector<int32_t> sizes = table.integers(0);
    const auto buffer = table.number<uint32_t>(2);
    require_sound(buffer < buffers.size());
    const auto* values = buffers[buffer].list<uint8_t>(0);
    document.tensors.push_back({Shape(sizes.begin(), sizes.end()),
                                table.number<uint8_t>(1) == static_cast<uint8_t>(Element::f32),
                                values == nullptr ? 0 : static_cast<size_t>(values->data() - start),
                                values == nullptr ? 0 : values->size()});
  }
  const std::vector<CheckedTable> codes = model.children(1);
  for (const CheckedTable& table : graphs[0].children(3))
    document.operations.push_back(operation_in(table, codes));
  for (const CheckedTable& entry : model.children(6)) {
    const auto* name = entry.list<char>(0);
    const auto buffer = entry.number<uint32_t>(1);
    if (name == nullptr || std::string_view(name->data(), name->size()) != kRecipeKey) continue;
    require_sound(buffer < buffers.size());
    if (const auto* text = buffers[buffer].list<char>(0))
      document.recipe.assign(text->data(), text->size());
  }
  document.inputs = graphs[0].integers(1);
  const std::vector<CheckedTable> signatures = model.children(7);
  document.outputs = signatures.empty() ? graphs[0].integers(2) : outputs_by_name(signatures[0]);
}

void check_indexes(const Document& document) {
  const auto check = [&](const std::vector<int32_t>& indexes, int32_t lowest) {
    for (const int32_t index : indexes)
      require_sound(index >= lowest && index < std::ssize(document.tensors));
  };
  check(document.inputs, 0);
  check(document.outputs, 0);
  for (const Document::Operation& operation : document.operations) {
    check(operation.inputs, -1);
    check(operation.outputs, 0);
  }
}

}  // namespace

std::vector<float> Document::values_of(const Tensor& tensor) const {
  std::vector<float> values(tensor.is_float ? tensor.size / sizeof(float) : 0);
  if (!values.empty()) std::memcpy(values.data(), &bytes[tensor.offset], values.size() * 4);
  return values;
}

Document read_document(const std::filesystem::path& path) {
  constexpr int64_t kMostBytes = int64_t{256} << 20;
  Document document;
  document.bytes = read_text(path, kMostBytes, "a pilot");
  try {
    read_main_graph(document);
    check_indexes(document);
  } catch (const Damaged&) {
    throw bad_input("{} is cut off or damaged; copy it again", path.string());
  }
  return document;
}

}  // namespace enginebench::tflite
