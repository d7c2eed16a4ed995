#include "tools/verify/case_runner.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/random.h"

namespace enginebench {
namespace {

double draw_value(const Case& test, Value value, double unit) {
  const DType dtype = test.graph.type(value).dtype;
  if (dtype == DType::u8) return std::floor(unit * 256);
  if (dtype == DType::i32) {
    const int64_t end = test.id_limits.contains(value) ? test.id_limits.at(value) : test.classes;
    return std::floor(
        std::lerp(static_cast<double>(test.lowest_integer), static_cast<double>(end), unit));
  }
  if (test.values == Case::Values::exact) return (std::floor(unit * 17) - 8) / 8;
  return test.values == Case::Values::initial ? unit : (2 * unit - 1) * test.magnitude;
}

template <typename T>
void store_as(const std::vector<float>& values, std::span<std::byte> bytes) {
  const std::vector<T> converted(values.begin(), values.end());
  std::memcpy(bytes.data(), converted.data(), bytes.size());
}

}  // namespace

CaseData draw_data(const Case& test, int round) {
  const Graph& graph = test.graph;
  const uint64_t round_key = derive_key(~test.key, round);
  CaseData data(graph.value_count());
  const auto draw = [&](Value value) {
    const uint64_t key = derive_key(round_key, value);
    data[value].resize(graph.type(value).elements());
    for (size_t i = 0; i < data[value].size(); ++i) {
      data[value][i] = static_cast<float>(draw_value(test, value, random_unit(key, i)));
    }
  };
  for (const Value input : graph.inputs()) draw(input);
  if (test.offset != 0) {
    for (float& value : data[graph.inputs().front()]) value += test.offset;
  }
  for (const Variable& variable : graph.variables()) {
    std::vector<float>& values = data[variable.value];
    if (test.values == Case::Values::initial) {
      values.resize(variable.type.elements());
      variable.initializer.fill(values, round_key, variable.name);
      continue;
    }
    draw(variable.value);
    if (variable.kind == Variable::Kind::parameter || variable.kind == Variable::Kind::constant)
      continue;
    for (float& value : values) value = std::abs(value) + 0.125F;  // some are squares
  }
  return data;
}

CaseRunner::CaseRunner(const Graph& graph, const Backend& backend)
    : graph_(graph),
      state_(backend.create_state(graph.variables())),
      executable_(backend.compile(graph, *state_)) {}

std::vector<NamedValues> CaseRunner::run(const CaseData& data, int round) {
  for (int index = 0; index < std::ssize(graph_.inputs()); ++index) {
    const Value input = graph_.inputs()[index];
    const DType dtype = graph_.type(input).dtype;
    const auto store = dtype == DType::u8    ? store_as<uint8_t>
                       : dtype == DType::i32 ? store_as<int32_t>
                                             : store_as<float>;
    store(data[input], executable_->input(index));
  }
  for (const Variable& variable : graph_.variables()) {
    state_->write(variable.name, data[variable.value]);
  }

  // A rate this high makes an error in an update as visible as one in a weight.
  executable_->run(
      {0.5F, int64_t{7} * round, 11, int64_t{3} * round, nullptr, int64_t{29} * round});

  std::vector<NamedValues> results;
  for (int index = 0; index < std::ssize(graph_.outputs()); ++index) {
    const std::span<const float> values = executable_->output(index);
    results.push_back({"output " + std::to_string(index), {values.begin(), values.end()}});
  }
  for (const Variable& variable : graph_.variables()) {
    results.push_back({variable.name, data[variable.value]});
    state_->read(variable.name, results.back().values);
  }
  return results;
}

}  // namespace enginebench
