#include "backends/cuda/kernels/windows.cuh"

namespace enginebench::cuda {
namespace {

struct ProductShapes {
  constexpr explicit ProductShapes(const PlainProduct& args)
      : x(input_of(args.sliding)),
        y(output_of(args.sliding, args.filters)),
        weights{args.sliding.height.size, args.sliding.width.size, x.channels / args.groups},
        group_filters(args.filters / args.groups),
        results(args.direction == Direction::grad_weights
                    ? args.filters * weights.size()
                    : args.sliding.batch * (args.direction == Direction::forward ? y : x).size()) {}
  // The channel of x that a weight reads.
  __device__ int64_t channel_under(const Place& tap) const {
    return tap.n / group_filters * weights.channels + tap.channel;
  }

  Image x;
  Image y;
  Image weights;
  int64_t group_filters;
  int64_t results;
};

// A product's terms, of a type that is known only on the device.
struct PlainSum {
  __device__ void add(int64_t in_a, int64_t in_b) {
    sum[0] += load_stored<1>(element, a, in_a)[0] * load_stored<1>(element, b, in_b)[0];
  }

  DType element;
  const void* a;
  const void* b;
  Pack<float, 1> sum = {};
};

ENGINEBENCH_KERNEL plain_product(const PlainProduct args) {
  const Sliding& sliding = args.sliding;
  const ProductShapes shapes(args);
  const int64_t i = thread_index();
  if (i >= shapes.results) return;
  PlainSum terms{sliding.element, args.a, args.b};
  const auto cell_for = [&](const Place& output, const Place& tap) {
    return Place{output.n, cell_at(sliding.height, output.h, tap.h),
                 cell_at(sliding.width, output.w, tap.w), shapes.channel_under(tap)};
  };
  const Range tap_rows{0, sliding.height.size};
  const Range tap_columns{0, sliding.width.size};
  if (args.direction == Direction::forward) {
    const Place output = shapes.y.place(i);
    for_each_place(tap_rows, tap_columns, {output.channel, 0, 0, 0}, [&](const Place& tap) {
      const Place cell = cell_for(output, tap);
      if (cell.h < 0 || cell.w < 0) return;
      for (int64_t c = 0; c < shapes.weights.channels; ++c)
        terms.add(shapes.x.index(cell) + c, shapes.weights.index(tap) + c);
    });
  } else if (args.direction == Direction::grad_input) {
    const Place cell = shapes.x.place(i);
    const Place corner{cell.channel / shapes.weights.channels * shapes.group_filters, 0, 0,
                       cell.channel % shapes.weights.channels};
    for_each_place(tap_rows, tap_columns, corner, [&](const Place& tap) {
      const Place output{cell.n, output_at(sliding.height, cell.h, tap.h),
                         output_at(sliding.width, cell.w, tap.w), tap.n};
      if (output.h < 0 || output.w < 0) return;
      for (int64_t f = 0; f < shapes.group_filters; ++f)
        terms.add(shapes.y.index(output) + f,
                  shapes.weights.index(tap) + f * shapes.weights.size());
    });
  } else {
    const Place tap = shapes.weights.place(i);
    for (int64_t n = 0; n < sliding.batch; ++n) {
      for_each_place({0, shapes.y.height}, {0, shapes.y.width}, {n, 0, 0, tap.n},
                     [&](const Place& output) {
                       const Place cell = cell_for(output, tap);
                       if (cell.h >= 0 && cell.w >= 0)
                         terms.add(shapes.x.index(cell), shapes.y.index(output));
                     });
    }
  }
  store_as(sliding.element, args.result, i, terms.sum);
}

ENGINEBENCH_KERNEL plain_matmul(const PlainMatmul args) {
  const Matrices& shape = args.shape;
  const int64_t i = thread_index();
  const int64_t n = i / (shape.rows * shape.columns);
  if (n >= shape.batch) return;
  const int64_t row = i / shape.columns % shape.rows;
  const int64_t column = i % shape.columns;
  PlainSum terms{args.element, args.a, args.b};
  for (int64_t k = 0; k < shape.depth; ++k) {
    terms.add(n * shape.rows * shape.depth +
                  (shape.transposes_a ? k * shape.rows + row : row * shape.depth + k),
              n * shape.depth * shape.columns +
                  (shape.transposes_b ? column * shape.depth + k : k * shape.columns + column));
  }
  store_as(args.element, args.result, i, terms.sum);
}

}  // namespace

void launch(const PlainProduct& args, cudaStream_t stream) {
  launch_threads(plain_product, ProductShapes(args).results, stream, args);
}

void launch(const PlainMatmul& args, cudaStream_t stream) {
  launch_threads(plain_matmul, args.shape.batch * args.shape.rows * args.shape.columns, stream,
                 args);
}

}  // namespace enginebench::cuda
