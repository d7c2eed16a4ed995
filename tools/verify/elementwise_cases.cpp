// Each function of the table, broadcasting, chains and dropout.
#include "core/graph/layers.h"
#include "tools/verify/case_maker.h"

namespace enginebench {
namespace {

void convert(Maker& m) {
  const Value bytes = m.graph.add_input({{m.batch(40), m.between(1, 2000)}, DType::u8});
  m.output(m.apply(m.index % 2 == 0 ? op::Convert{} : op::Convert{127.5F, -1}, {bytes}));
}

Shape elementwise_shape(Maker& m) { return {m.batch(20), m.between(1, 30), m.channels()}; }

double value_at(Function function, double a, double b) {
  double y = 0;
  with_formula<DoubleMath>(function.row(), Formula::value, [&](auto value) {
    y = value({a, b, 0, 0, 1});
  });
  return y;
}

void finish(Maker& m, Function function, Value y) {
  function.has_gradient(0) ? m.differentiate(y) : m.output(y);
}

// From where it is nearly a line to where it is flat.
void unary(Function function, Maker& m) {
  m.made.magnitude = std::array{0.2F, 2.0F, 8.0F, 60.0F}[m.index / 2];
  // fp16 must hold the value, and its product with a gradient of this magnitude.
  while (value_at(function, m.made.magnitude, 0) * m.made.magnitude > 6e4) m.made.magnitude *= 0.9F;
  if (std::isnan(value_at(function, -1, 0))) m.made.offset = m.made.magnitude + 0.25F;
  finish(m, function, m.function(function, {m.input(elementwise_shape(m))}, 0.3F));
}

// The index's bits choose the axes in which the second operand is repeated. The first is repeated
// in another at times, and leading axes of 1 may be left out.
void binary(Function function, Maker& m) {
  Shape a{m.between(2, 5), m.between(2, 6), m.between(2, 6), m.channels()};
  Shape b = a;
  for (unsigned axis = 0; axis < a.size(); ++axis) {
    if (m.index_bit(axis)) {
      b[axis] = 1;
    } else if (m.between(0, 3) == 0) {
      a[axis] = 1;
    }
  }
  while (!b.empty() && b[0] == 1 && m.between(0, 2) > 0) b.erase(b.begin());
  if (!function.has_gradient(1)) {  // it compares or selects, so it needs ties and zeros
    m.made.values = Case::Values::exact;
    m.made.lowest_integer = -1;
    m.made.classes = 2;
    const Value second = m.apply(op::ToFloat{}, {m.graph.add_input({b, DType::i32})});
    return finish(m, function, m.function(function, {m.input(a), second}));
  }
  // The offset goes to the input that is made first.
  if (std::isnan(value_at(function, -1, 0.5))) {
    m.made.offset = 1.5F;
    const Value first = m.input(a);
    return m.differentiate(m.function(function, {first, m.input(b)}));
  }
  if (!std::isfinite(value_at(function, 1, 0))) m.made.offset = 1.5F;
  const Value second = m.input(b);
  m.differentiate(m.function(function, {m.input(a), second}));
}

// Sums that are cut into blocks, over the first, middle and last axes.
void long_sums(Maker& m) {
  m.made.values = Case::Values::exact;
  const int64_t many = m.between(600, 3000);
  const std::array<std::pair<Shape, Shape>, 3> shapes = {{{{many, m.one_of({3, 32})}, {}},
                                                          {{3, many, m.one_of({5, 40})}, {3, 1, 1}},
                                                          {{2, many, 33}, {2, 1, 33}}}};
  const auto& [whole, part] = shapes[m.index % 3];
  const Value x = m.input(whole);
  m.differentiate(m.function("add", {x, m.input(m.index == 0 ? Shape{whole[1]} : part)}));
}

void bias(Maker& m) {
  m.made.values = Case::Values::exact;
  const Shape shape = elementwise_shape(m);
  const Value x = m.input(shape);
  m.differentiate(m.function("add", {x, m.weights({shape.back()}, Role::data)}));
}

// Up to more links and inputs than one chain takes, with results that are read again later.
void chain(Maker& m) {
  const Shape shape{m.batch(4), m.between(1, 9), m.channels()};
  std::vector<Value> values{m.input(shape)};
  for (int64_t link = 0; link < 2 + m.index; ++link) {
    const Value x = values.back();
    const Value earlier = values[m.between(0, std::ssize(values) - 1)];
    const auto some_input = [&] { return m.input(m.between(0, 1) == 0 ? shape : Shape{shape[2]}); };
    const int64_t kind = m.between(0, 5);
    values.push_back(kind == 0   ? m.function("silu", {x})
                     : kind == 1 ? m.function("tanh", {x})
                     : kind == 2 ? m.function("multiply", {m.function("sigmoid", {earlier}), x})
                                 : m.function(kind == 3 ? "subtract" : "add", {x, some_input()}));
  }
  m.index_bit(0) ? m.differentiate(values.back()) : m.output(values.back());
}

void dropout_alone(Maker& m) {
  const float rate = static_cast<float>(m.between(1, 9)) / 10;
  m.differentiate(m.apply(op::Dropout{rate, m.index}, {m.input(elementwise_shape(m))}));
}

void relu_dropout(Maker& m) {
  const Value y = m.function("relu", {m.input(elementwise_shape(m))});
  m.differentiate(dropout(m.graph, "dropout", y, 0.3F));
}

}  // namespace

std::vector<CaseGroup> elementwise_cases() {
  std::vector<CaseGroup> groups{{"convert", 6, convert}};
  for (const Function function : Function::all()) {
    const bool is_unary = function.operand_count() == 1;
    groups.push_back({std::string(function.name()), is_unary ? 8 : 16,
                      std::bind_front(is_unary ? unary : binary, function)});
  }
  groups.insert(groups.end(), {{"long_sums", 6, long_sums},
                               {"bias", 6, bias},
                               {"chain", 14, chain},
                               {"dropout", 6, dropout_alone},
                               {"relu_dropout", 6, relu_dropout}});
  return groups;
}

}  // namespace enginebench
