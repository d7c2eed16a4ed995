#include <array>

#include "core/error.h"
#include "core/names.h"
#include "runtime/files/text.h"
#include "runtime/formats/onnx/reading.h"

namespace enginebench::onnx {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using namespace std::string_view_literals;

// Files that are given in a model's place, by their first bytes.
void refuse_other_formats(const Source& source) {
  struct Mistake {
    size_t offset;
    std::string_view magic;
    std::string_view what;
    std::string_view remedy;
  };
  constexpr auto kExport = "export the model with torch.onnx.export"sv;
  constexpr auto kConvert = "convert the model with tf2onnx"sv;
  constexpr std::array kMistakes = {
      Mistake{0, "version https://git-lfs", "a Git LFS pointer",
              "run `git lfs pull` in its folder"},
      Mistake{0, "PK\x03\x04", "a zip archive, as PyTorch and Keras save them",
              "unpack it if it holds an .onnx file, or else export the model with "
              "torch.onnx.export or tf2onnx"},
      Mistake{0, "\x80\x02", "a Python pickle", kExport},
      Mistake{0, "\x80\x04", "a Python pickle", kExport},
      Mistake{0, "\x1f\x8b", "a gzip file", "unpack it"},
      Mistake{0, "\x89HDF", "an HDF5 file, as Keras saves them", kConvert},
      Mistake{4, "TFL3", "a TensorFlow Lite file", kConvert},
      Mistake{4, "ORTM", "in ONNX Runtime's own format",
              "give the .onnx file that it was made from"},
      Mistake{5, "\0\0\0{\""sv, "a safetensors file", "give it the ending .safetensors"},
  };
  const auto refuse = [&](std::string_view what, std::string_view remedy) {
    throw bad_input("{} is {}, and no ONNX model; {}", source.name(), what, remedy);
  };
  if (source.size() == 0) refuse("empty", "copy, download or export it again");
  std::string start(std::min<int64_t>(source.size(), 64), '\0');
  source.read(0, std::as_writable_bytes(std::span(start)));
  for (const Mistake& mistake : kMistakes) {
    if (start.find(mistake.magic, mistake.offset) == mistake.offset) {
      refuse(mistake.what, mistake.remedy);
    }
  }
  if (const std::string line = lower_case(trimmed(Lines(start).next().value_or("")));
      line.starts_with("<!doctype") || line.starts_with("<html")) {
    refuse("a web page",
           "download the file itself, whose address has /resolve/ or /raw/ in place of /blob/");
  }
  if (source.size() > kMostFileBytes) {
    refuse("larger than protobuf's 2 GiB", "export a model of that size with external data");
  }
}

// Leaves `version` as it is for another domain than ONNX's own.
void read_opset(Reading& reading, Message message, int64_t& version) {
  if (!reading.domain(field_of(message, OpsetField::domain)).empty()) return;
  for (pbf_reader reader(message); reader.next(OpsetField::version, pbf_wire_type::varint);) {
    version = reader.get_int64();
  }
}

Document parse_model(Reading& reading) {
  Document document;
  std::optional<Message> graph;
  std::vector<Message> functions;
  bool has_opsets = false;
  for (pbf_reader reader(reading.content()); reader.next();) {
    switch (reader.tag_and_type()) {
      case as_bytes(ModelField::producer_name):
        document.producer = reading.name(reader.get_view());
        break;
      case as_bytes(ModelField::graph):
        graph = reader.get_view();
        break;
      case as_bytes(ModelField::opset_import):
        read_opset(reading, reader.get_view(), document.opset);
        has_opsets = true;
        break;
      case as_bytes(ModelField::metadata_props):
        reading.add_entry(reader.get_view(), document.metadata);
        break;
      case as_bytes(ModelField::functions):
        reading.spend(sizeof(GraphProto));
        functions.push_back(reader.get_view());
        break;
      default:
        reader.skip();
    }
  }
  if (!graph || !has_opsets) {
    reading.fail_damaged(fmt::format("it names no {}, so it is cut off or no ONNX model",
                                     graph ? "opset" : "graph"));
  }
  // A graph that only calls functions need not import ONNX's own domain.
  for (size_t i = 0; i < functions.size() && document.opset == 0; ++i) {
    for (pbf_reader reader(functions[i]);
         reader.next(FunctionField::opset_import, pbf_wire_type::length_delimited);) {
      read_opset(reading, reader.get_view(), document.opset);
    }
  }
  document.graph = parse_graph(reading, *graph, functions);
  sort_nodes(reading, document.graph);
  document.external_files = reading.external_files().paths();
  return document;
}

template <typename Parse>
auto parse(const std::shared_ptr<const Source>& source, const std::filesystem::path& path,
           Parse parse_content) {
  refuse_other_formats(*source);
  Reading reading(source, path);
  try {
    return parse_content(reading);
  } catch (const protozero::exception&) {
    reading.fail_damaged("it is cut off, or not in ONNX's format");
  }
}

}  // namespace

Document read_document(const std::filesystem::path& path) {
  return parse(std::make_shared<Source>(path), path, parse_model);
}

Document parse_document(std::string bytes, const std::string& origin) {
  return parse(std::make_shared<Source>(std::move(bytes), origin), {}, parse_model);
}

TensorProto read_tensor(const std::filesystem::path& path) {
  return parse(std::make_shared<Source>(path), path,
               [](Reading& reading) { return parse_tensor(reading, reading.content()); });
}

}  // namespace enginebench::onnx
