#include "cudnn/graph.h"

#include <algorithm>
#include <set>
#include <string>

#include "machine/memory.h"

namespace stand_in {

Graph::Graph(const Descriptor& descriptor)
    : has_dynamic_sizes_(descriptor.has(CUDNN_ATTR_OPERATIONGRAPH_IS_DYNAMIC_SHAPE_ENABLED)) {
  std::vector<Operation> waiting;
  std::set<int64_t> unwritten;
  std::set<int64_t> read;
  const auto note = [&](const Tensor& tensor) {
    require_parameter(tensors_.emplace(tensor.id, tensor).first->second == tensor,
                      "two different tensors have one id");
  };
  for (const auto& child : descriptor.children(CUDNN_ATTR_OPERATIONGRAPH_OPS)) {
    const Operation& operation = waiting.emplace_back(read_operation(*child));
    for (const Tensor& input : operation.inputs) {
      note(input);
      read.insert(input.id);
    }
    note(operation.output);
    require_parameter(unwritten.insert(operation.output.id).second, "a tensor is written twice");
    require_parameter(!operation.output.array.overlaps_itself(), "an output overlaps itself");
    require_parameter(!operation.output.is_virtual || operation.beta == 0,
                      "a virtual tensor has nothing for beta to scale");
  }
  for (const auto& [id, tensor] : tensors_) {
    require_parameter(!tensor.is_virtual || (read.contains(id) && unwritten.contains(id)),
                      "a virtual tensor is never written, or never read");
  }
  while (!waiting.empty()) {
    const auto ready = std::ranges::find_if(waiting, [&](const Operation& operation) {
      return std::ranges::none_of(
          operation.inputs, [&](const Tensor& input) { return unwritten.contains(input.id); });
    });
    require_parameter(ready != waiting.end(), "the graph has a cycle");
    unwritten.erase(ready->output.id);
    operations_.push_back(*ready);
    waiting.erase(ready);
  }
}

bool Graph::sums_in_memory() const {
  return std::ranges::any_of(operations_, [&](const Operation& writer) {
    const auto reads = [&](const Operation& other) { return other.inputs[0] == writer.output; };
    const bool is_product = writer.inputs.size() == 4;
    return is_product && !writer.output.is_virtual && std::ranges::any_of(operations_, reads);
  });
}

bool Graph::starts_with_zeros(const Pointers& pointers) const {
  const Tensor& first = operations_.front().inputs.front();
  return Array{first.array.type, {1}, {1}}.read(pointers.at(first.id))[0] == 0;
}

void Graph::poison_outputs(const Pointers& pointers) const {
  for (const Operation& operation : operations_) {
    if (!operation.output.is_virtual)
      operation.output.array.poison(pointers.at(operation.output.id));
  }
}

void Graph::check(const Pointers& pointers) const {
  for (const auto& [id, pointer] : pointers) {
    require_parameter(tensors_.contains(id) && !tensors_.at(id).is_virtual,
                      "the variant pack has an id that needs no memory");
  }
  for (const auto& [id, tensor] : tensors_) {
    if (tensor.is_virtual) continue;
    require_parameter(pointers.contains(id), "the variant pack lacks a tensor");
    if (tensor.is_on_host) continue;
    require_on_device(("tensor " + std::to_string(id)).c_str(), pointers.at(id),
                      tensor.array.span_bytes(), tensor.alignment);
  }
}

Values Graph::read_host(const Pointers& pointers) const {
  Values values;
  for (const auto& [id, tensor] : tensors_) {
    if (tensor.is_on_host) values[id] = tensor.array.read(pointers.at(id));
  }
  return values;
}

void Graph::run(const Pointers& pointers, Values values, Precision precision) const {
  const auto load = [&](const Tensor& tensor) {
    if (!values.contains(tensor.id)) values[tensor.id] = tensor.array.read(pointers.at(tensor.id));
    return values[tensor.id];
  };

  // An addend may be the output, since each element is read just before it is written.
  for (const Operation& operation : operations_) {
    for (const Tensor& input : operation.inputs) {
      if (!operation.is_convolution && !input.is_virtual) load(input);
    }
  }
  for (const auto& [inputs, output, beta, is_convolution, compute] : operations_) {
    values[output.id] =
        output.array.read_scaled(output.is_virtual ? nullptr : pointers.at(output.id), beta);
    if (!output.is_virtual) output.array.poison(pointers.at(output.id));
  }

  for (const auto& [inputs, output, beta, is_convolution, compute] : operations_) {
    std::vector<Numbers> operands;
    for (const Tensor& input : inputs) {
      operands.push_back(load(input));
      if (is_convolution) round_to(precision.inputs, operands.back());
    }
    Numbers computed = compute(operands);
    if (is_convolution) round_to(precision.sums, computed);
    Numbers& result = values[output.id];
    add_scaled(result, 1, computed);
    round_to(output.array.type, result);
    if (!output.is_virtual) output.array.write(pointers.at(output.id), result);
  }
}

}  // namespace stand_in
