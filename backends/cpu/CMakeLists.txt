add_library(enginebench_cpu STATIC
  affinity.cpp
  arena.cpp
  buffer_places.cpp
  cpu_backend.cpp
  denormals.cpp
  executable.cpp
  host_update.cpp
  isa.cpp
  on_demand.cpp
  onednn/conv.cpp
  onednn/library.cpp
  onednn/pair_product.cpp
  ops/attention.cpp
  ops/batch_norm.cpp
  ops/conv.cpp
  ops/copies.cpp
  ops/dense.cpp
  ops/dense_weights.cpp
  ops/depthwise_conv.cpp
  ops/direct_conv.cpp
  ops/direct_conv_weights.cpp
  ops/elementwise.cpp
  ops/embedding.cpp
  ops/exchange.cpp
  ops/gather.cpp
  ops/gather_plan.cpp
  ops/layer_norm.cpp
  ops/losses.cpp
  ops/matmul.cpp
  ops/node_lowering.cpp
  ops/operand.cpp
  ops/packed_conv_weights.cpp
  ops/paired_conv_weights.cpp
  ops/paired_dense.cpp
  ops/pairs.cpp
  ops/patch_grid.cpp
  ops/pointwise_conv_weights.cpp
  ops/pointwise_gradients.cpp
  ops/pooling.cpp
  ops/shared_stages.cpp
  ops/update.cpp
  ops/winograd_conv.cpp
  ops/winograd_conv_weights.cpp
  ops/winograd_plan.cpp
  probes.cpp
  program.cpp
  recomputation.cpp
  state.cpp
  storage_types.cpp
  target.cpp
  threads/bell.cpp
  threads/contention.cpp
  threads/dependencies.cpp
  threads/placement.cpp
  threads/progress.cpp
  threads/schedule.cpp
  threads/team.cpp
  threads/workers.cpp
  traffic.cpp
  views.cpp
  weight_layout.cpp)
target_link_libraries(enginebench_cpu
  PUBLIC enginebench_core
  PRIVATE OpenMP::OpenMP_CXX imported::dnnl)

if(ENGINEBENCH_FUZZ)  # no parser reaches this backend, which would take most of the build
  set(instrumented_options -O0 -fno-sanitize=all)
  target_compile_options(enginebench_cpu PRIVATE ${instrumented_options})
elseif(ENGINEBENCH_SANITIZE)
  # These checks would keep the tiles out of registers, and make a step over ten times slower.
  set(instrumented_options -O2 -fno-sanitize-address-use-after-scope
    -fno-sanitize=null,alignment,pointer-overflow,object-size)
endif()

# One source for every instruction set. All other code is built for the baseline.
set(bf16_sources kernels/bf16.cpp kernels/bf16_product.cpp)
set(kernel_sources
  ${bf16_sources}
  kernels/attention.cpp
  kernels/batch_norm.cpp
  kernels/ceiling.cpp
  kernels/depthwise.cpp
  kernels/elementwise.cpp
  kernels/layer_norm.cpp
  kernels/losses.cpp
  kernels/matrix.cpp
  kernels/pooling.cpp
  kernels/product.cpp
  kernels/table.cpp
  kernels/update.cpp
  kernels/winograd.cpp)
function(add_kernels isa sources)
  add_library(kernels_${isa} OBJECT ${${sources}})
  set_target_properties(kernels_${isa} PROPERTIES UNITY_BUILD OFF)  # no inlining across them
  target_compile_definitions(kernels_${isa} PRIVATE KERNEL_TARGET=${isa})
  # These let loops vectorise, and keep the meaning of NaN and infinity.
  target_compile_options(kernels_${isa} PRIVATE
    -O3 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast ${ARGN}
    ${instrumented_options})
  target_sources(enginebench_cpu PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
  set_property(GLOBAL APPEND PROPERTY ENGINEBENCH_ISAS ${isa})
endfunction()

# For 32 registers or more. GCC's first scheduler would move loads up until those spill.
set(wide_tiles -DKERNEL_WIDE_TILES $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)

add_kernels(generic kernel_sources)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(sse41 kernel_sources -msse4.1)
  add_kernels(avx kernel_sources -mavx)
  add_kernels(avx2 kernel_sources -mavx2 -mfma -mtune=haswell)
  set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mtune=skylake-avx512
    -mprefer-vector-width=512)
  add_kernels(avx512 kernel_sources ${avx512})
  add_kernels(avx512_bf16 bf16_sources ${avx512} -mavx512bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # The baseline has NEON too, but only these tiles use all of its registers.
  add_kernels(neon kernel_sources ${wide_tiles})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "ppc64le")
  # The baseline is POWER8, whose loads of unaligned vectors each need a swap.
  add_kernels(vsx kernel_sources -mcpu=power9 ${wide_tiles})
endif()
