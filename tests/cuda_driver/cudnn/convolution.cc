#include "cudnn/convolution.h"

#include "cudnn/library.h"

namespace stand_in {
namespace {

// Swaps the last two axes of (any, rows, columns).
Numbers transposed(const Numbers& numbers, int64_t rows, int64_t columns) {
  Numbers result(numbers.size());
  for (int64_t start = 0; start < std::ssize(numbers); start += rows * columns) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        result[start + column * rows + row] = numbers[start + row * columns + column];
      }
    }
  }
  return result;
}

// With channels last, the innermost loop is over neighbours.
Numbers channels_last(const Numbers& numbers, const Dims& dims) {
  return transposed(numbers, dims[1], product(spatial(dims)));
}

Numbers channels_first(const Numbers& numbers, const Dims& dims) {
  return transposed(numbers, product(spatial(dims)), dims[1]);
}

// Calls visit(x, w, y) with the channels-last offsets of each output element, and of each run of
// inputs and weights that it sums over.
template <class Visitor>
void for_each_run(const Convolution& c, Visitor visit) {
  const Dims sources = c.window.sources(spatial(c.x));
  const int64_t inputs = product(spatial(c.x));
  const int64_t outputs = product(spatial(c.y));
  const int64_t taps = product(spatial(c.w));
  const int64_t groups = c.x[1] / c.w[1];
  for (int64_t n = 0; n < c.x[0]; ++n) {
    for (int64_t k = 0; k < c.w[0]; ++k) {
      const int64_t first_channel = k / (c.w[0] / groups) * c.w[1];
      for (int64_t output = 0; output < outputs; ++output) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          const int64_t input = sources[output * taps + tap];
          if (input < 0) continue;
          visit((n * inputs + input) * c.x[1] + first_channel, (k * taps + tap) * c.w[1],
                (n * outputs + output) * c.y[1] + k);
        }
      }
    }
  }
}

void add_run(double* to, double factor, const double* from, int64_t length) {
  for (int64_t i = 0; i < length; ++i) to[i] += factor * from[i];
}

}  // namespace

void Convolution::check() const {
  require_parameter(x.size() == w.size() && x.size() == y.size(), "the ranks do not agree");
  require_supported(x.size() == 4 || x.size() == 5, "there must be two or three spatial axes");
  require_parameter(x[0] == y[0] && w[0] == y[1], "the batch sizes or output channels differ");
  require_parameter(x[1] % w[1] == 0 && w[0] % (x[1] / w[1]) == 0,
                    "the channels do not divide into groups");
  require_parameter(window.output_size(spatial(x)) == spatial(y),
                    "the output's size does not follow from the input's");
}

Numbers Convolution::forward(const Numbers& x_values, const Numbers& w_values) const {
  const Numbers input = channels_last(x_values, x);
  const Numbers weights = channels_last(w_values, w);
  Numbers output(product(y));
  for_each_run(*this, [&](int64_t at_x, int64_t at_w, int64_t at_y) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < w[1]; ++i) sum += input[at_x + i] * weights[at_w + i];
    output[at_y] += sum;
  });
  return channels_first(output, y);
}

Numbers Convolution::data_gradient(const Numbers& w_values, const Numbers& dy) const {
  const Numbers weights = channels_last(w_values, w);
  const Numbers output = channels_last(dy, y);
  Numbers input(product(x));
  for_each_run(*this, [&](int64_t at_x, int64_t at_w, int64_t at_y) {
    add_run(&input[at_x], output[at_y], &weights[at_w], w[1]);
  });
  return channels_first(input, x);
}

Numbers Convolution::filter_gradient(const Numbers& x_values, const Numbers& dy) const {
  const Numbers input = channels_last(x_values, x);
  const Numbers output = channels_last(dy, y);
  Numbers weights(product(w));
  for_each_run(*this, [&](int64_t at_x, int64_t at_w, int64_t at_y) {
    add_run(&weights[at_w], output[at_y], &input[at_x], w[1]);
  });
  return channels_first(weights, w);
}

}  // namespace stand_in
