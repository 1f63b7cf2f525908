#pragma once

// Shape and type inference over a symbol.

#include <algorithm>

#include "runtime/array/ndarray.h"
#include "symbol/index.h"

namespace mxrt {

using PartialType = std::optional<DType>;
using ShapesByName = std::map<std::string, ops::PartialShape>;
using TypesByName = std::map<std::string, PartialType>;

/// Outside NumPy-shape mode, callers and files write 0 for an unknown size and () for an unknown
/// rank. These two translate.
ops::PartialShape from_written(ops::PartialShape shape, ir::Mode mode);
ops::PartialShape to_written(ops::PartialShape shape, ir::Mode mode);

/// Whether the node has no inputs, and a `shape` that leaves sizes for its users to decide.
bool has_open_shape(const SymbolNode& node, ir::Mode mode);

/// Such a node's operator with the shape that was inferred for it.
SymbolOperator with_shape(const SymbolNode& node, const ops::PartialShape& shape, ir::Mode mode);

/// What follows for each entry of the index from the shapes given for its variables, in their
/// order, and from their __shape__ attributes. Throws on a contradiction.
std::vector<ops::PartialShape> infer_shapes(const SymbolIndex& index,
                                            const std::vector<ops::PartialShape>& given,
                                            ir::Mode mode);
/// The same for shapes that are given by name and as a caller writes them.
std::vector<ops::PartialShape> infer_shapes(const SymbolIndex& index, const ShapesByName& given,
                                            ir::Mode mode);

/// The same for dtypes and __dtype__. A variable that nothing decides gets `fallback`.
std::vector<PartialType> infer_types(const SymbolIndex& index, const TypesByName& given,
                                     PartialType fallback = std::nullopt);

std::vector<PartialType> infer_types(const SymbolIndex& index,
                                     const std::vector<PartialType>& given,
                                     PartialType fallback = std::nullopt);

/// What a variable's __storage_type__ says.
StorageType declared_storage(const SymbolNode& variable);
/// The storage type of each entry, from that of each variable.
std::vector<StorageType> infer_storage(const SymbolIndex& index,
                                       const std::vector<StorageType>& given);

/// The facts that a caller sees, out of those for all entries.
template <class Fact>
struct Inferred {
  Inferred(const SymbolIndex& index, const std::vector<Fact>& facts) {
    for (const auto& variable : index.variables())
      (variable.auxiliary ? auxiliary : arguments).push_back(facts[variable.entry]);
    for (const SymbolEntry& output : index.symbol().outputs())
      outputs.push_back(facts[index.entry(output)]);
  }

  template <class Test>
  bool all_are(const Test& test) const {
    const auto pass = [&](const auto& facts) {
      return std::all_of(facts.begin(), facts.end(), test);
    };
    return pass(arguments) && pass(outputs) && pass(auxiliary);
  }

  std::vector<Fact> arguments;
  std::vector<Fact> outputs;
  std::vector<Fact> auxiliary;
};

}  // namespace mxrt
