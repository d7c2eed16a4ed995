#include "runtime/training/agreement.h"

#include <zlib.h>

#include <algorithm>

namespace enginebench {
namespace {

uint64_t checksum_of_parameters(const Session& session) {
  uint64_t checksum = 0;
  for (const Variable& variable : session.variables()) {
    if (variable.kind != Variable::Kind::parameter) continue;
    const std::vector<float> values = session.read(variable);
    checksum =
        crc32_z(checksum, reinterpret_cast<const Bytef*>(values.data()), variable.type.bytes());
  }
  return checksum;
}

}  // namespace

void require_same_start(const Session& session, const TrainingData& data) {
  if (session.replicas().size() == 1) return;
  session.replicas().require_same(
      {{"a data set with checksum", fmt::format("{:x}", data.fingerprint())}},
      "give every host the same data");
  session.replicas().require_same(
      {{"steps trained", std::to_string(session.steps_trained())},
       {"weights with checksum", fmt::format("{:x}", checksum_of_parameters(session))}},
      "copy rank 0's checkpoint to every host, or keep it where all see it");
}

bool check_replicas_identical(const Session& session) {
  if (session.replicas().size() == 1) return true;
  const std::vector<uint64_t> checksums =
      session.replicas().gather(checksum_of_parameters(session));
  const auto other =
      std::ranges::find_if(checksums, [&](uint64_t each) { return each != checksums[0]; });
  if (other == checksums.end() || !session.replication().exchanges())
    return other == checksums.end();
  throw unavailable(
      "the weights of rank {} have drifted from rank 0's, so this run cannot be trusted; run "
      "enginebench verify on its device",
      other - checksums.begin());
}

}  // namespace enginebench
