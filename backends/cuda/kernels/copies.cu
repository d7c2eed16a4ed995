#include "backends/cuda/kernels/grid.cuh"
#include "backends/cuda/kernels/packs.cuh"

namespace enginebench::cuda {
namespace {

template <typename From, typename To, int kWidth>
__device__ void cast_pack(const Cast& args, int64_t index) {
  auto values = Form<From, kWidth>::load(args.from, index);
  if constexpr (sizeof(From) == 1) {
    for (int v = 0; v < kWidth; ++v) values[v] = values[v] / args.divisor + args.offset;
  }
  Form<To, kWidth>::store(args.to, index, values);
}

template <typename From, typename To, int kWidth>
ENGINEBENCH_KERNEL cast(const Cast args) {
  const int64_t first = thread_index() * kWidth;
  if (first + kWidth <= args.count) return cast_pack<From, To, kWidth>(args, first);
  for (int64_t i = first; i < args.count; ++i) cast_pack<From, To, 1>(args, i);
}

template <typename From, typename To>
void launch_cast(const Cast& args, cudaStream_t stream) {
  constexpr int kWidth = kPackBytes / std::min(sizeof(From), sizeof(To));
  launch_threads(cast<From, To, kWidth>, ceil_div(args.count, kWidth), stream, args);
}

template <typename Unit>
ENGINEBENCH_KERNEL copy_rows(const CopyRows args) {
  const int64_t byte = thread_index() * int64_t{sizeof(Unit)};
  const int64_t row = byte / args.row_bytes;
  if (row >= args.rows) return;
  const int64_t within = byte - row * args.row_bytes;
  const int64_t source = args.selected != nullptr ? args.selected[row] : row;
  const auto* from = static_cast<const char*>(args.from);
  *reinterpret_cast<Unit*>(static_cast<char*>(args.to) + row * args.to_stride + within) =
      from != nullptr ? *reinterpret_cast<const Unit*>(from + source * args.from_stride + within)
                      : Unit{};
}

}  // namespace

void launch(const Cast& args, cudaStream_t stream) {
  const bool widens = args.from_type == DType::f16 || args.from_type == DType::bf16;
  with_float_type(widens ? args.from_type : args.to_type, [&](auto zero) {
    using T = decltype(zero);
    if (args.from_type == DType::u8) return launch_cast<uint8_t, T>(args, stream);
    widens ? launch_cast<T, float>(args, stream) : launch_cast<float, T>(args, stream);
  });
}

void launch(const CopyRows& args, cudaStream_t stream) {
  const uint64_t low_bits = reinterpret_cast<uintptr_t>(args.from) |
                            reinterpret_cast<uintptr_t>(args.to) | args.from_stride |
                            args.to_stride | args.row_bytes;
  const int64_t bytes = args.rows * args.row_bytes;
  if (low_bits % 16 == 0) return launch_threads(copy_rows<uint4>, bytes / 16, stream, args);
  if (low_bits % 4 == 0) return launch_threads(copy_rows<uint32_t>, bytes / 4, stream, args);
  launch_threads(copy_rows<uint8_t>, bytes, stream, args);
}

}  // namespace enginebench::cuda
