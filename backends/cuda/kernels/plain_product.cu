#include "backends/cuda/kernels/windows.cuh"

namespace enginebench::cuda {
namespace {

struct ProductShapes {
  constexpr explicit ProductShapes(const PlainProduct& args)
      : x(input_of(args.sliding)),
        y(output_of(args.sliding, args.filters)),
        weights{args.sliding.height.size, args.sliding.width.size, args.sliding.channels},
        results(args.direction == Direction::grad_weights
                    ? args.filters * weights.size()
                    : args.sliding.batch * (args.direction == Direction::forward ? y : x).size()) {}
  Image x;
  Image y;
  Image weights;
  int64_t results;
};

template <typename F>
ENGINEBENCH_KERNEL plain_product(const PlainProduct args) {
  const Sliding& sliding = args.sliding;
  const ProductShapes shapes(args);
  const int64_t i = thread_index();
  if (i >= shapes.results) return;
  float sum = 0;
  const auto add = [&](int64_t a, int64_t b) {
    sum += F::load(args.a, a)[0] * F::load(args.b, b)[0];
  };
  if (args.direction == Direction::forward) {
    const Place output = shapes.y.place(i);
    for_each_cell(sliding, output, [&](Place cell) {
      for (cell.channel = 0; cell.channel < sliding.channels; ++cell.channel) {
        add(shapes.x.index(cell), shapes.weights.index(tap_between(sliding, cell, output)));
      }
    });
  } else if (args.direction == Direction::grad_input) {
    const Place cell = shapes.x.place(i);
    for_each_output(sliding, cell, [&](Place output) {
      for (output.channel = 0; output.channel < args.filters; ++output.channel) {
        add(shapes.y.index(output), shapes.weights.index(tap_between(sliding, cell, output)));
      }
    });
  } else {
    const Place tap = shapes.weights.place(i);
    for (int64_t n = 0; n < sliding.batch; ++n) {
      for_each_place(
          {0, shapes.y.height}, {0, shapes.y.width}, {n, 0, 0, tap.n}, [&](const Place& output) {
            const Place cell{n, cell_under(sliding.height, output.h, tap.h),
                             cell_under(sliding.width, output.w, tap.w), tap.channel};
            if (cell.h < 0 || cell.h >= shapes.x.height || cell.w < 0 || cell.w >= shapes.x.width)
              return;
            add(shapes.x.index(cell), shapes.y.index(output));
          });
    }
  }
  F::store(args.result, i, {{sum}});
}

}  // namespace

void launch(const PlainProduct& args, cudaStream_t stream) {
  with_float_type(args.sliding.element, [&](auto zero) {
    launch_threads(plain_product<Form<decltype(zero), 1>>, ProductShapes(args).results, stream,
                   args);
  });
}

}  // namespace enginebench::cuda
