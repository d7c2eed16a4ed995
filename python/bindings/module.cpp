// enginebench._native.engine, which engine.pyi describes.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/bindings/arrays.h"
#include "python/bindings/job.h"
#include "python/bindings/model_files.h"
#include "tools/cli/flags.h"
#include "tools/cli/known_error.h"

namespace enginebench::python {
namespace {

namespace nb = nanobind;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// Inputs by name, labels and class names: of training, and then of validation.
using PythonParts = std::vector<std::tuple<std::vector<std::pair<std::string, GivenArray>>,
                                           std::optional<GivenArray>, std::vector<std::string>>>;

ArrayParts parts_of(const PythonParts& given) {
  ArrayParts parts;
  for (const auto& [inputs, labels, class_names] : given) {
    const std::string whose = parts.empty() ? "" : "the validation ";
    GivenArrays& part = parts[parts.empty() ? Subset::train : Subset::validation];
    for (const auto& [name, array] : inputs)
      part.inputs.emplace_back(name, borrowed(array, whose + (name.empty() ? "x" : name)));
    if (labels) part.labels = borrowed(*labels, whose + "y");
    part.class_names = class_names;
  }
  return parts;
}

// Paths in a message may be in any encoding.
nb::object text_of(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeFSDefaultAndSize(bytes.data(), std::ssize(bytes)));
}

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  const std::optional<Error> known = cli::known_error(failure);
  if (!known) std::rethrow_exception(failure);  // to nanobind's own translator
  const nb::object error =
      nb::module_::import_("enginebench._errors")
          .attr("error_for")(static_cast<int>(known->code()), text_of(known->what()));
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

void make_job(Job* job, const std::vector<nb::bytes>& words,
              const std::function<void(nb::object)>& note, std::function<void(double)> progress) {
  std::vector<std::string> arguments;
  arguments.reserve(words.size());
  for (const nb::bytes& word : words) arguments.emplace_back(word.c_str(), word.size());
  const Listeners listeners{[note](const std::string& text) {
                              const nb::gil_scoped_acquire gil;
                              note(text_of(text));
                            },
                            std::move(progress)};
  const nb::gil_scoped_release released;
  new (job) Job(arguments, listeners);
}

nb::tuple predict(Job& job, const PythonParts& given) {
  const ArrayParts parts = parts_of(given);
  Job::Predictions all = [&] {
    const nb::gil_scoped_release released;
    return job.predict(parts);
  }();
  nb::dict outputs;
  for (size_t i = 0; i < all.outputs.size(); ++i)
    outputs[text_of(job.spec().model.output_names[i])] =
        handed_over(std::move(all.outputs[i].first), all.outputs[i].second);
  nb::list files;
  for (const std::string& file : all.files) files.append(text_of(file));
  return nb::make_tuple(outputs, files);
}

nb::dict describe(const ModelSpec& spec) {
  nb::list classes;
  for (int64_t i = 0; !spec.recipe.classes.names.empty() && i < spec.recipe.classes.first; ++i)
    classes.append("");
  for (const std::string& name : spec.recipe.classes.names) classes.append(text_of(name));
  nb::dict facts;
  facts["name"] = text_of(spec.model.name);
  facts["classes"] = classes;
  const auto& table = spec.recipe.preprocessing.table;
  facts["target"] = table ? text_of(table->target) : nb::none();
  return facts;
}

std::map<std::string, FloatArray> read_tensors(const std::filesystem::path& checkpoint) {
  std::map<std::string, FloatArray> arrays;
  for (auto& [name, tensor] : tensors_in(checkpoint))
    arrays[name] = handed_over(std::move(tensor.first), tensor.second);
  return arrays;
}

// A name that is no flag of ours is passed on, so that the parser can say what is wrong with it.
bool takes_flag(const std::string& command, const std::string& name) {
  const cli::Flag* flag = cli::find_flag(name);
  return flag == nullptr || std::ranges::count(cli::names_in(flag->commands), command) > 0;
}

}  // namespace

NB_MODULE(engine, module) {      // NOLINT
  nb::set_leak_warnings(false);  // a model may well live until Python ends
  nb::register_exception_translator(translate);
  module.attr("version") = ENGINEBENCH_VERSION;

  nb::class_<Job>(module, "Job")
      .def("__init__", make_job)
      .def_prop_ro("has_begun_training", &Job::has_begun_training)
      .def("describe", [](const Job& job) { return describe(job.spec()); })
      .def("name_table_classes", &Job::name_table_classes)
      .def("train",
           [](Job& job, const PythonParts& given,
              const std::function<bool(const std::string&)>& on_epoch,
              const std::filesystem::path& later_file) {
             const ArrayParts parts = parts_of(given);
             const nb::gil_scoped_release released;
             job.train(parts, on_epoch, later_file);
           })
      .def("evaluate",
           [](Job& job, const PythonParts& given) {
             const ArrayParts parts = parts_of(given);
             const nb::gil_scoped_release released;
             return job.evaluate(parts);
           })
      .def("predict", predict)
      .def("save", &Job::save, WithoutGil());

  module.def("takes_flag", takes_flag);
  module.def("describe", [](const std::filesystem::path& path) { return describe(spec_in(path)); });
  module.def("read_tensors", read_tensors);
  module.def("copy_checkpoint", copy_checkpoint, WithoutGil());
}

}  // namespace enginebench::python
