#include "backends/cpu/onednn/pair_product.h"

#include <map>
#include <set>

#include "backends/cpu/onednn/compat.h"
#include "backends/cpu/onednn/library.h"

namespace enginebench::cpu {

// For each count of rows, one for each thread.
struct AmxProduct::Calls : std::map<int64_t, std::shared_ptr<std::vector<onednn::Call>>> {};

std::optional<AmxProduct> AmxProduct::make(const Blocks& rows, int64_t pairs, bool accumulates,
                                           NodeLowering& node) {
  using Memory = dnnl::memory;
  if (node.target().isa != Isa::amx) return std::nullopt;
  dnnl::primitive_attr attributes = onednn::plain_attributes();
  if (accumulates) {
    dnnl::post_ops sum;
    sum.append_sum();
    attributes.set_post_ops(sum);
  }
  const auto describe = [&](int64_t count) {
    return onednn::describe_forward<dnnl::matmul>(
        onednn::engine_for(node.target()), attributes,
        Memory::desc({count, 2 * pairs}, Memory::data_type::bf16, Memory::format_tag::ab),
        Memory::desc({2 * pairs, kColumns}, Memory::data_type::bf16,
                     onednn::kPanelsOfPairs.value()),
        Memory::desc({count, kColumns}, Memory::data_type::f32, Memory::format_tag::ab));
  };
  const std::set counts{rows[0].count, rows[rows.count() - 1].count};
  if (std::ranges::any_of(counts,
                          [&](int64_t count) { return onednn::is_fallback(describe(count)); }))
    return std::nullopt;
  const auto calls = std::make_shared<Calls>();
  for (const int64_t count : counts) {
    const auto descriptor = describe(count);
    node.name_kernel(std::string("onednn:") + descriptor.impl_info_str());
    (*calls)[count] = onednn::prepare_calls(node, node.target().threads, descriptor,
                                            {{DNNL_ARG_SRC, descriptor.src_desc()},
                                             {DNNL_ARG_WEIGHTS, descriptor.weights_desc()},
                                             {DNNL_ARG_DST, descriptor.dst_desc()}});
  }
  return AmxProduct(calls);
}

void AmxProduct::operator()(int64_t rows, const float* a, const float* b, float* c,
                            const Task& task) const {
  const std::array<const void*, 3> places{a, b, c};
  (*calls_->at(rows))[task.thread](places, task);
}

}  // namespace enginebench::cpu
