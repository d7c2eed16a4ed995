#include "runtime/onnx/import.h"

#include <cmath>

#include "backends/reference/reference_backend.h"
#include "core/graph/op_traits.h"
#include "tests/support/errors.h"
#include "tests/support/onnx.h"

// ONNX's node tests check each operation, and tools/peers/onnx_agreement.py whole exports.
namespace enginebench::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Ints = OnnxBuilder::Integers;
using onnx::DataType;
using onnx::TensorProto;

constexpr int64_t kFreeSize = OnnxBuilder::kFree;
constexpr int64_t kExamples = 3;

onnx::Imported imported(OnnxBuilder& file) {
  return onnx::import_model(file.document(), "net.onnx", {});
}

// Without reshapes, which move nothing.
std::string operations_in(OnnxBuilder& file) {
  std::string names;
  for (const Model model = imported(file).model; const Node& node : model.graph.nodes()) {
    if (is_one_of<op::Reshape>(node.op)) continue;
    names += (names.empty() ? "" : " ") + describe(node.op);
    if (const auto* attention = std::get_if<op::Attention>(&node.op))
      names += fmt::format("({}{}{}{})", attention->heads, attention->packed ? " packed" : "",
                           attention->causal ? " causal" : "", attention->masked ? " masked" : "");
  }
  return names;
}

std::vector<std::string> names_of_kind(OnnxBuilder& file, Variable::Kind kind) {
  std::vector<std::string> names;
  for (const Model model = imported(file).model; const Variable& each : model.graph.variables()) {
    if (each.kind == kind) names.push_back(each.name);
  }
  return names;
}

// Integers are a mask, which keeps the first of every five and some others.
std::vector<float> example_values(int64_t count, bool are_integers) {
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i)
    values[i] = are_integers ? (i % 5 == 0 || i % 3 == 0 ? 1.0F : 0.0F)
                             : 4 * std::sin(static_cast<float>(i * i % 97));
  return values;
}

std::vector<float> first_output_of(const Model& model, int64_t batch) {
  Graph graph;
  graph.add_output(instantiate(model, graph, add_inputs(model, graph, batch), false).at(0));
  const auto backend = make_reference_backend();
  const auto state = backend->create_state(graph.variables());
  for (const Variable& each : graph.variables()) state->write(each.name, each.initializer.given());
  const auto step = backend->compile(graph, *state);
  for (int i = 0; i < std::ssize(graph.inputs()); ++i) {
    const std::vector<float> floats =
        example_values(graph.type(graph.inputs()[i]).elements(), model.takes_integers(i));
    const std::vector<int32_t> integers(floats.begin(), floats.end());
    std::ranges::copy(model.takes_integers(i) ? std::as_bytes(std::span(integers))
                                              : std::as_bytes(std::span(floats)),
                      step->input(i).begin());
  }
  step->run({});
  return {step->output(0).begin(), step->output(0).end()};
}

// With constants for its inputs and weights, a file is worked out piece by piece in double, and no
// pattern, layout or batch is involved. That has to give what the model gives.
void expect_as_written(OnnxBuilder& file) {
  onnx::Document fixed = file.document();
  fixed.producer = "pytorch";
  onnx::GraphProto& graph = fixed.graph;
  const int64_t batch = graph.inputs.at(0).shape.value().at(0).size.value_or(kExamples);
  std::vector<TensorProto> tensors = std::exchange(graph.initializers, {});
  for (const onnx::ValueInfo& input : std::exchange(graph.inputs, {})) {
    Shape shape;
    for (const onnx::Dimension& axis : input.shape.value())
      shape.push_back(axis.size.value_or(batch));
    tensors.push_back(TensorProto::of_floats(
        input.name, shape, example_values(element_count(shape), is_whole(input.type))));
  }
  for (const TensorProto& tensor : tensors)
    graph.nodes.insert(graph.nodes.begin(), {"Constant", {}, {tensor.name}, {{"value", tensor}}});
  graph.inputs.push_back({"unused", DataType::f32, std::vector<onnx::Dimension>()});
  const Model folded = onnx::import_model(fixed, "folded", {.has_batch_axis = false}).model;
  EXPECT_THAT(first_output_of(imported(file).model, batch),
              testing::Pointwise(testing::FloatNear(2e-5F), first_output_of(folded, 1)));
}

TEST(OnnxImport, RecognisesActivationsInAnyArrangement) {
  using Build = std::function<std::string(OnnxBuilder&, const std::string&)>;
  const auto times = [](OnnxBuilder& f, const std::string& x, float c) {
    return f.node("Mul", {f.scalar(c), x});
  };
  const auto plus = [](OnnxBuilder& f, const std::string& x, float c) {
    return f.node("Add", {x, f.scalar(c)});
  };
  const auto clipped = [](OnnxBuilder& f, const std::string& x, float least, float most) {
    return f.node("Clip", {x, f.scalar(least), f.scalar(most)});
  };
  const std::vector<std::pair<std::string, Build>> cases{
      {"silu",
       [](auto& f, auto& x) {
         return f.node("Mul", {f.node("Sigmoid", {x}), x});
       }},
      {"gelu",
       [&](auto& f, auto& x) {
         const auto erf = f.node("Erf", {f.node("Div", {x, f.scalar(std::sqrt(2.0F))})});
         return times(f, f.node("Mul", {x, plus(f, erf, 1)}), 0.5F);
       }},
      {"gelu",
       [&](auto& f, auto& x) {
         return f.node("Mul", {times(f, x, 0.5F), f.node("Erfc", {times(f, x, -0.70710678F)})});
       }},
      {"gelu_tanh",
       [&](auto& f, auto& x) {
         const auto cubic =
             f.node("Add", {x, times(f, f.node("Pow", {x, f.scalar(3)}), 0.044715F)});
         return f.node("Mul", {times(f, x, 0.5F),
                               plus(f, f.node("Tanh", {times(f, cubic, 0.79788456F)}), 1)});
       }},
      {"hard_swish",
       [&](auto& f, auto& x) {
         return f.node("Div", {f.node("Mul", {x, clipped(f, plus(f, x, 3), 0, 6)}), f.scalar(6)});
       }},
      {"relu6", [&](auto& f, auto& x) { return clipped(f, x, 0, 6); }},
      // These only come close to one.
      {"constant maximum",
       [](auto& f, auto& x) {
         return f.node("Max", {x, f.scalar(1e-12F)});
       }},
      {"relu constant minimum", [&](auto& f, auto& x) { return clipped(f, x, 0, 1e6F); }},
      {"scale sigmoid multiply",
       [&](auto& f, auto& x) {
         return f.node("Mul", {x, f.node("Sigmoid", {times(f, x, 1.702F)})});
       }},
  };
  for (const auto& [operations, build] : cases) {
    OnnxBuilder file;
    file.output(build(file, file.input("x", {kFreeSize, 7})));
    EXPECT_EQ(operations_in(file), operations);
    expect_as_written(file);
  }
}

TEST(OnnxImport, RecognisesLayerNormAsEachFrameworkSpellsIt) {
  for (const std::string framework : {"PyTorch", "Keras", "Flax"}) {
    OnnxBuilder f;
    const std::string x = f.input("x", {kFreeSize, 5, 6});
    const std::string gamma = f.weights("norm.weight", {6});
    const std::string beta = f.weights("norm.bias", {6});
    const auto mean_of = [&](const std::string& y) {
      return f.node("ReduceMean", {y, f.integers({-1})});
    };
    const auto square = [&](const std::string& y) { return f.node("Pow", {y, f.scalar(2)}); };
    const std::string mean = mean_of(x);
    const std::string centred = f.node("Sub", {x, mean});
    const std::string variance = framework == "Flax"
                                     ? f.node("Sub", {mean_of(square(x)), square(mean)})
                                     : mean_of(square(centred));
    const std::string deviation = f.node("Sqrt", {f.node("Add", {variance, f.scalar(1e-3F)})});
    const std::string factor = f.node("Mul", {f.node("Reciprocal", {deviation}), gamma});
    f.output(
        framework == "PyTorch"
            ? f.node("Add", {f.node("Mul", {gamma, f.node("Div", {centred, deviation})}), beta})
        : framework == "Flax"
            ? f.node("Add", {f.node("Mul", {centred, factor}), beta})
            : f.node("Add", {f.node("Mul", {x, factor}),
                             f.node("Sub", {beta, f.node("Mul", {mean, factor})})}));
    EXPECT_EQ(operations_in(f), "layer_norm") << framework;
    expect_as_written(f);
  }
}

// Two heads over five tokens. `masked` may change the scores.
OnnxBuilder attention_file(
    int64_t batch, const std::function<std::string(OnnxBuilder&, const std::string&)>& masked) {
  OnnxBuilder f;
  const std::string all =
      f.node("MatMul", {f.input("x", {batch, 5, 4}), f.weights("qkv.weight", {4, 18})});
  const std::string parts =
      f.node("Transpose", {f.node("Reshape", {all, f.integers({batch, 5, 3, 2, 3})})},
             {{"perm", Ints{2, 0, 3, 1, 4}}});
  const auto part = [&](int64_t number) { return f.node("Gather", {parts, f.integer(number)}); };
  const std::string keys = f.node("Transpose", {part(1)}, {{"perm", Ints{0, 1, 3, 2}}});
  const std::string scores = f.node("MatMul", {f.node("Mul", {part(0), f.scalar(0.3F)}), keys});
  const std::string mixed = f.node("MatMul", {f.node("Softmax", {masked(f, scores)}), part(2)});
  f.output(f.node("Reshape", {f.node("Transpose", {mixed}, {{"perm", Ints{0, 2, 1, 3}}}),
                              f.integers({batch, 5, 6})}));
  return f;
}

TEST(OnnxImport, JudgesTheMaskOfAnAttentionByItsValues) {
  for (const int64_t batch : {kFreeSize, int64_t{2}}) {
    const auto keys = [&](OnnxBuilder& f) {
      return f.node("Unsqueeze", {f.input("mask", {batch, 5}, DataType::i64), f.integers({1, 2})});
    };
    const auto to = [](DataType type) {
      return OnnxBuilder::Attributes{{"to", static_cast<int64_t>(type)}};
    };
    const auto triangle = [&](OnnxBuilder& f, int64_t diagonal) {
      const std::string ones = f.node("Expand", {f.scalar(1), f.integers({5, 5})});
      return f.node("Cast", {f.node("Trilu", {ones, f.integer(diagonal)}, {{"upper", int64_t{0}}})},
                    to(DataType::boolean));
    };
    const auto padding = [&](OnnxBuilder& f, const std::string& scores, float penalty) {
      const std::string absent =
          f.node("Sub", {f.scalar(1), f.node("Cast", {keys(f)}, to(DataType::f32))});
      return f.node("Add", {scores, f.node("Mul", {absent, f.scalar(penalty)})});
    };
    const std::vector<
        std::pair<std::string, std::function<std::string(OnnxBuilder&, const std::string&)>>>
        cases{
            {"dense attention(2 packed)", [](auto& /*f*/, const auto& scores) { return scores; }},
            {"dense attention(2 packed masked)",
             [&](auto& f, const auto& scores) { return padding(f, scores, -1e4F); }},
            {"dense attention(2 packed causal)",
             [&](auto& f, const auto& scores) {
               return f.node("Where", {triangle(f, 0), scores, f.scalar(-1e9F)});
             }},
            {"dense attention(2 packed causal masked)",
             [&](auto& f, const auto& scores) {
               const auto seen = f.node(
                   "And", {triangle(f, 0), f.node("Cast", {keys(f)}, to(DataType::boolean))});
               return f.node("Add",
                             {f.node("Where", {seen, f.scalar(0), f.scalar(-INFINITY)}), scores});
             }},
            // Each of these does something else.
            {"softmax", [&](auto& f, const auto& scores) { return padding(f, scores, -2); }},
            {"softmax",
             [&](auto& f, const auto& scores) {
               return f.node(
                   "Add", {scores, f.node("Log", {f.node("Cast", {keys(f)}, to(DataType::f32))})});
             }},
            {"softmax",
             [&](auto& f, const auto& scores) {
               return f.node("Div", {f.node("Where", {triangle(f, 0), scores, f.scalar(-1000)}),
                                     f.scalar(512)});
             }},
            {"attention",
             [](auto& f, const auto& scores) {
               return f.node("Div", {scores, f.scalar(6)});
             }},
            {"softmax",
             [&](auto& f, const auto& scores) {
               return f.node("Where", {triangle(f, 1), scores, f.scalar(-1e9F)});
             }},
            {"softmax",
             [](auto& f, const auto& scores) {
               return f.node("Add", {scores, f.weights("bias", {2, 5, 5})});
             }},
        };
    for (const auto& [operations, masked] : cases) {
      OnnxBuilder file = attention_file(batch, masked);
      EXPECT_THAT(operations_in(file), HasSubstr(operations));
      expect_as_written(file);
    }
  }
}

TEST(OnnxImport, RemovesTheTransposesRoundConvolutions) {
  OnnxBuilder f;
  std::string x = f.input("x", {kFreeSize, 6, 5, 3});
  for (const auto& [name, channels] : {std::pair{"a.weight", 3}, {"b.weight", 4}}) {
    x = f.node("Transpose", {x}, {{"perm", Ints{0, 3, 1, 2}}});
    x = f.node("Pad", {x, f.integers({0, 0, 1, 0, 0, 0, 1, 2})});
    x = f.node("Conv", {x, f.weights(name, {4, channels, 3, 3})});
    x = f.node("Relu", {f.node("Transpose", {x}, {{"perm", Ints{0, 2, 3, 1}}})});
  }
  f.output(f.node("ReduceMean", {x, f.integers({1, 2})}, {{"keepdims", int64_t{0}}}));
  EXPECT_EQ(operations_in(f), "conv relu conv relu average_pool");
  expect_as_written(f);
}

TEST(OnnxImport, FreesABatchThatIsWrittenIn) {
  OnnxBuilder f;
  // The batch goes second, is merged with another axis, and meets a token that was expanded to it.
  const std::string token =
      f.node("Expand", {f.weights("class.weight", {1, 1, 6}), f.integers({1, 4, 6})});
  std::string x = f.node("Transpose", {f.input("x", {4, 2, 6})}, {{"perm", Ints{1, 0, 2}}});
  x = f.node("Reshape",
             {f.node("Concat", {token, x}, {{"axis", int64_t{0}}}), f.integers({3, 8, 3})});
  x = f.node("Reshape", {f.node("Softmax", {x}, {{"axis", int64_t{0}}}), f.integers({3, 4, 6})});
  f.output(f.node("Transpose", {x}, {{"perm", Ints{1, 2, 0}}}));
  expect_as_written(f);
  const Model model = imported(f).model;
  std::vector<float> of_seven = first_output_of(model, 7);
  ASSERT_EQ(of_seven.size(), 7 * 18U);
  of_seven.resize(size_t{4} * 18);
  EXPECT_EQ(of_seven, first_output_of(model, 4));
}

TEST(OnnxImport, MovesMoreAxesThanOneTransposeTakes) {
  OnnxBuilder f;
  const std::string x =
      f.node("Reshape", {f.input("x", {kFreeSize, 288}), f.integers({0, 2, 3, 2, 2, 3, 2, 2})});
  f.output(f.node("Flatten", {f.node("Transpose", {x}, {{"perm", Ints{0, 7, 5, 3, 1, 6, 4, 2}}})}));
  expect_as_written(f);
}

TEST(OnnxImport, ConvolvesVolumes) {
  OnnxBuilder f;
  const std::string ones = f.initializer(TensorProto::of_floats("w", {1, 1, 2, 1, 1}, {1, 10}));
  f.output(f.node("Conv", {f.input("x", {kFreeSize, 1, 3, 1, 2}), ones},
                  {{"pads", Ints{1, 0, 0, 0, 0, 0}}}));
  const std::vector<float> x = example_values(6, false);
  EXPECT_THAT(first_output_of(imported(f).model, 1),
              testing::Pointwise(testing::FloatNear(1e-5F),
                                 {10 * x[0], 10 * x[1], x[0] + 10 * x[2], x[1] + 10 * x[3],
                                  x[2] + 10 * x[4], x[3] + 10 * x[5]}));
}

TEST(OnnxImport, PicksAnotherTokenForEachExample) {
  OnnxBuilder f;
  const std::string x = f.input("x", {kFreeSize, 5, 4});
  const std::string best =
      f.node("ArgMax", {f.node("ReduceSum", {x, f.integers({2})}, {{"keepdims", int64_t{0}}})},
             {{"axis", int64_t{1}}});
  f.output(f.node("GatherND", {x, best}, {{"batch_dims", int64_t{1}}}));
  expect_as_written(f);
}

TEST(OnnxImport, RefusesToMixExamples) {
  using Build = std::string (*)(OnnxBuilder&, const std::string&);
  const std::array<Build, 4> mixers{
      [](OnnxBuilder& f, const std::string& x) {
        return f.node("ReduceMean", {x, f.integers({0})});
      },
      [](OnnxBuilder& f, const std::string& x) {
        return f.node("Gather", {x, f.integer(0)});
      },
      [](OnnxBuilder& f, const std::string& x) {
        return f.node("Unsqueeze", {x, f.integers({1})});
      },
      // Its first axis is time.
      [](OnnxBuilder& f, const std::string& x) {
        return f.node("RNN", {x, f.weights("w", {1, 3, 3}), f.weights("r", {1, 3, 3})});
      }};
  for (const int64_t batch : {kFreeSize, int64_t{4}}) {
    for (const Build mix : mixers) {
      OnnxBuilder f;
      const std::string x = f.input("x", {batch, 1, 3});
      f.output(f.node("Sub", {x, mix(f, x)}));
      EXPECT_THAT([&] { imported(f); }, fails_with("it mixes the examples of a batch"));
    }
  }
}

TEST(OnnxImport, MultipliesEachHeadByItsOwnWeights) {
  for (const int64_t batch : {kFreeSize, int64_t{2}}) {
    OnnxBuilder f;
    f.output(f.node("Einsum", {f.input("x", {batch, 5, 2, 3}), f.weights("w", {2, 3, 4})},
                    {{"equation", std::string("bthd,hde->bthe")}}));
    expect_as_written(f);
  }
}

TEST(OnnxImport, CountsAndDividesWholeNumbersExactly) {
  OnnxBuilder f;
  const std::string mask =
      f.node("Cast", {f.input("mask", {kFreeSize, 100}, DataType::i64)}, {{"to", int64_t{1}}});
  const std::string count = f.node("ReduceSum", {mask, f.integers({1})});
  f.output(f.node("Floor", {f.node("Div", {f.node("Mul", {count, f.scalar(41)}), f.scalar(41)})}));
  EXPECT_THAT(first_output_of(imported(f).model, 3), ElementsAre(47, 46, 47));
}

TEST(OnnxImport, RefusesIndicesThatAreNotWhole) {
  OnnxBuilder f;
  const std::string x = f.input("x", {1, 2, 3});
  f.output(f.node("ScatterND", {x, f.floats({1, 3}, {0.9F, 1.9F, 2.9F}), f.floats({1}, {1})}));
  EXPECT_THAT([&] { imported(f); }, fails_with("is no index for an axis"));
}

TEST(OnnxImport, ALayerThatIsUsedTwiceKeepsItsTensors) {
  OnnxBuilder f;
  f.document().producer = "pytorch";
  std::vector<std::string> inputs{f.input("x", {kFreeSize, 6}), f.weights("bn.weight", {6}),
                                  f.weights("bn.bias", {6}), f.weights("bn.running_mean", {6}),
                                  f.weights("bn.running_var", {6}, 1, 2)};
  inputs[0] = f.node("Pow", {f.node("BatchNormalization", inputs), f.weights("pool.p", {1})});
  f.output(f.node("Concat", {f.node("BatchNormalization", inputs), f.weights("mask_token", {1, 2})},
                  {{"axis", int64_t{1}}}));
  EXPECT_THAT(names_of_kind(f, Variable::Kind::parameter),
              UnorderedElementsAre("bn.weight", "bn.bias", "pool.p", "mask_token"));
  EXPECT_THAT(names_of_kind(f, Variable::Kind::statistic),
              UnorderedElementsAre("bn.running_mean", "bn.running_var"));
}

TEST(OnnxImport, TrainsWeightsAndNoConstants) {
  OnnxBuilder f;
  f.document().producer = "pytorch";
  std::string x = f.node("Sub", {f.input("x", {kFreeSize, 6}), f.weights("mean", {6})});
  const std::string shared = f.weights("tied.weight", {6, 6});
  x = f.node("Gemm", {x, shared, f.weights("first.bias", {6})}, {{"transB", int64_t{1}}});
  x = f.node("Mul", {f.node("Mul", {x, f.weights("layer_scale", {6})}), f.weights("val_3", {})});
  x = f.node("Add", {x, f.weights("onnx::Add_7", {6}, -2e4F, -1e4F)});
  x = f.node("BatchNormalization",
             {x, f.weights("bn.weight", {6}), f.weights("bn.bias", {6}),
              f.weights("bn.running_mean", {6}), f.weights("bn.running_var", {6}, 1, 2)});
  f.output(f.node("MatMul", {x, f.node("Transpose", {shared})}));
  EXPECT_THAT(
      names_of_kind(f, Variable::Kind::parameter),
      UnorderedElementsAre("tied.weight", "first.bias", "layer_scale", "bn.weight", "bn.bias"));
  EXPECT_THAT(names_of_kind(f, Variable::Kind::statistic),
              UnorderedElementsAre("bn.running_mean", "bn.running_var"));
  EXPECT_THAT(names_of_kind(f, Variable::Kind::constant),
              UnorderedElementsAre("mean.constant", "onnx::Add_7.constant"));
  EXPECT_THAT(imported(f).warnings, IsEmpty());

  // What the exporter has recorded counts for more than a name.
  f.document().graph.metadata["pkg.torch.export.ExportedProgram.graph_signature"] =
      "p_mean: PARAMETER target='mean'\nb_scale: BUFFER target='layer_scale' persistent=True\n";
  EXPECT_THAT(names_of_kind(f, Variable::Kind::constant),
              UnorderedElementsAre("layer_scale.constant", "onnx::Add_7.constant"));
}

TEST(OnnxImport, SaysWhatAnExportHasLost) {
  OnnxBuilder f;
  f.document().producer = "pytorch";
  const std::string zeros = f.weights("a.bias", {3}, 0, 0);
  f.document().graph.nodes.push_back({"Identity", {zeros}, {"c.bias"}});
  std::string x = f.input("x", {kFreeSize, 3, 8});
  x = f.node("Conv", {x, f.weights("onnx::Conv_1", {3, 3, 1}), f.weights("onnx::Conv_2", {3})});
  x = f.node("Conv", {x, f.weights("a.weight", {3, 3, 1}), zeros});
  x = f.node("Conv", {x, f.weights("b.weight", {3, 3, 1}), zeros});
  f.output(f.node("Conv", {x, f.weights("c.weight", {3, 3, 1}), "c.bias"}));
  EXPECT_THAT(imported(f).warnings,
              ElementsAre(AllOf(HasSubstr("batch norms have been folded"),
                                HasSubstr("merged, such as a.bias"), HasSubstr("optimize=False"))));
  // Where the name is left, the parameter is its own again.
  EXPECT_THAT(names_of_kind(f, Variable::Kind::parameter), testing::Contains("c.bias"));
}

TEST(OnnxImport, ListsAllThatItCannotRunInOneError) {
  OnnxBuilder f;
  const std::string x = f.input("x", {kFreeSize, 6});
  const std::string odd = f.node("Acos", {f.node("Det", {f.node("Acos", {x})})});
  f.output(f.node("Add", {odd, f.node("Reshape", {x, x})}));
  for (onnx::NodeProto& node : f.document().graph.nodes)
    node.name = fmt::format("node{}", &node - f.document().graph.nodes.data());
  for (const char* line : {"  Acos at node0, node2\n", "  Det at node1\n",
                           "  Reshape at node3: its input 2 depends on the data"})
    EXPECT_THAT([&] { imported(f); }, fails_with(line));
}

TEST(OnnxImport, RefusesConstantsThatWouldTakeLong) {
  OnnxBuilder f;
  const std::string many =
      f.node("Range", {f.integer(0), f.integer(int64_t{1} << 33), f.integer(1)});
  f.output(f.node("Add", {f.input("x", {kFreeSize, 1}), f.node("ReduceSum", {many})}));
  EXPECT_THAT([&] { imported(f); }, fails_with("too many values"));
}

}  // namespace
}  // namespace enginebench::test
