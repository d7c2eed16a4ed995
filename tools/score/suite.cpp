#include "tools/score/suite.h"

#include <fmt/format.h>

#include "models/zoo/catalog.h"

namespace enginebench::score {

std::vector<std::string> bench_flags_of(const Part& part) {
  return {fmt::format("--model={}", part.model),
          fmt::format("--batch_size={}", part.batch),
          fmt::format("--forward_only={}", !part.trains),
          fmt::format("--max_seconds={}", part.seconds),
          "--num_batches=10000",
          "--display_every=10000",
          "--num_warmup_batches=10000",
          "--max_warmup_seconds=0.1"};
}

Verdict check_part(const Part& part, const Backend& backend) {
  constexpr int64_t kImageSide = 64;
  const Precision precision = backend.describe().precision;
  const uint64_t seed = Recipe{}.seed;
  return check_case(part.trains ? model_case(part.model, seed, precision, kImageSide)
                                : inference_case(make_model(part.model), part.batch, seed),
                    backend);
}

}  // namespace enginebench::score
