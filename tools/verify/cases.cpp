#include "tools/verify/cases.h"

#include "core/graph/cost.h"
#include "core/passes/inference.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"
#include "tools/verify/case_maker.h"

namespace enginebench {

std::vector<Case> operation_cases(uint64_t seed, Precision precision) {
  std::vector<Case> cases;
  for (const std::vector<CaseGroup>& groups :
       {elementwise_cases(), layer_cases(), block_cases(), mobile_cases(), token_cases(),
        general_cases(), mask_cases(), winograd_cases()}) {
    for (const CaseGroup& group : groups) {
      if (group.needs_16_bits && !is_16_bit(precision)) continue;
      // By name, so that a new group leaves the others' cases as they are.
      const uint64_t group_key =
          derive_key_from_name(root_key(seed, RandomUse::verify), group.name);
      for (int index = 0; index < group.cases; ++index) {
        const uint64_t key = derive_key(group_key, index);
        Maker maker(cases.emplace_back(Case{group.name, "", key}), index);
        group.make(maker);
      }
    }
  }
  return cases;
}

bool is_small_model(const std::string& model) {
  return multiply_accumulates(make_model(model).model.graph) < 100'000'000;
}

Case model_case(const std::string& model_name, uint64_t seed, Precision precision,
                std::optional<int64_t> image_side) {
  ModelSpec spec = make_model(model_name);
  if (spec.model.takes_tokens()) {
    spec = make_model(model_name, {.sequence_length = 11});
  } else if (!is_small_model(model_name)) {
    const int64_t side = image_side.value_or(spec.model.input_shape()[0] * 3 / 8);
    spec = make_model(model_name, {ImageSize{side, side}});
  }
  return model_case(std::move(spec), seed, precision);
}

// Momentum's state after a step from zero is the gradient itself, so that gets compared too.
Case model_case(ModelSpec spec, uint64_t seed, Precision precision) {
  const Model& model = spec.model;
  spec.recipe.optimizer.kind = OptimizerKind::momentum;
  if (is_16_bit(precision)) spec.recipe.loss_scaling.scale = 128;
  const bool trains = std::ranges::any_of(model.graph.variables(), &Variable::is_trained);
  const StepKind kind{trains ? Mode::train : Mode::predict, 3,
                      model.takes_integers(0) || model.is_imported ? DType::f32 : DType::u8, true};
  Case made{model.name, "batch 3 of " + to_string(model.given_input_shape()),
            root_key(seed, RandomUse::verify), build_step(spec, kind).graph, Case::Values::initial};
  made.classes = rows_of(spec, 0).width;
  for (size_t i = 0; i < model.input_names.size(); ++i) {
    if (!model.takes_integers(i)) continue;
    const int64_t limit = model.id_limit(i);
    made.id_limits[made.graph.inputs()[i]] = limit == Model::kNoLimit ? 2 : limit;
  }
  return made;
}

Case inference_case(const ModelSpec& spec, int64_t batch, uint64_t seed) {
  return {spec.model.name, "inference", root_key(seed, RandomUse::verify),
          InferenceGraph(build_step(spec, {Mode::predict, batch}).graph).graph(),
          Case::Values::initial};
}

}  // namespace enginebench
