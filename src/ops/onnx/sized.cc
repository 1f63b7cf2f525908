#include "ops/onnx/sized.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/limits.h"

namespace mxrt::ops {
namespace {

using Numbers = std::vector<double>;

int64_t whole(double number) {
  constexpr double kFar = 0x1p60;
  require(number == std::trunc(number), "a size must be a whole number, not ", number);
  return static_cast<int64_t>(std::clamp(number, -kFar, kFar));
}

size_t position(double number, size_t count) {
  require(number >= 0 && number < static_cast<double>(count), "the program refers to item ", number,
          " of ", count);
  return whole(number);
}

double apply(std::string_view function, const Numbers& x, const Call& in) {
  const auto is = [&](std::string_view name, size_t count) {
    return function == name && x.size() == count;
  };
  const auto input = [&] { return in[position(x[0], in.inputs().size())]; };
  if (is("size", 2)) return length_of(input(), whole(x[1]));
  if (is("rank", 1)) return static_cast<double>(input().rank());
  if (is("add", 2)) return x[0] + x[1];
  if (is("subtract", 2)) return x[0] - x[1];
  if (is("multiply", 2)) return x[0] * x[1];
  if (is("divide", 2)) return x[0] / x[1];
  if (is("power", 2)) return std::pow(x[0], x[1]);
  if (is("minimum", 2)) return std::min(x[0], x[1]);
  if (is("maximum", 2)) return std::max(x[0], x[1]);
  if (is("equal", 2)) return x[0] == x[1] ? 1 : 0;
  if (is("less", 2)) return x[0] < x[1] ? 1 : 0;
  if (is("select", 3)) return x[0] != 0 ? x[1] : x[2];
  if (is("floor", 1)) return std::floor(x[0]);
  if (is("ceil", 1)) return std::ceil(x[0]);
  if (is("trunc", 1)) return std::trunc(x[0]);
  if (is("sqrt", 1)) return std::sqrt(x[0]);
  if (is("float32", 1)) return static_cast<float>(x[0]);
  fail("the program has no function '", function, "' of ", x.size(), " operands");
}

}  // namespace

void Sized::declare_program(Declaration& d) {
  d.attribute("program", &program, "Arithmetic on the sizes of the inputs.", kRequired);
  d.input_count("num_args", &num_args);
  require(num_args >= 0 && num_args <= kMaxPorts, "it cannot have ", num_args, " inputs");
  for (int64_t i = 0; i < num_args; ++i) d.input(join_text("arg", i), kAnyDType);
}

Numbers Sized::numbers(const Call& in) const {
  Numbers results;
  std::istringstream steps(program);
  for (std::string step; std::getline(steps, step, ';');) {
    std::istringstream words(step);
    std::string function;
    words >> function;
    Numbers operands;
    for (std::string word; words >> word;) {
      const bool is_result = word.starts_with('$');
      double number = 0;
      assign(&number, word.substr(is_result ? 1 : 0));
      operands.push_back(is_result ? results[position(number, results.size())] : number);
    }
    if (function == "return") return operands;
    results.push_back(apply(function, operands, in));
  }
  fail("the program must end with a return, but is '", program, "'");
}

Ints Sized::integers(const Call& in) const {
  Ints result;
  for (const double number : numbers(in)) result.push_back(whole(number));
  return result;
}

bool Sized::complete_types(PartialTypes& types) const {
  require(num_args > 0, "it needs an input");
  if (types.inputs[0]) types.outputs[0] = types.inputs[0];
  return true;
}

}  // namespace mxrt::ops
