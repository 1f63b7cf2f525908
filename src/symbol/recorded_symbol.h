#pragma once

// The tape, read back as a Symbol.

#include "runtime/array/ndarray.h"
#include "symbol/symbol.h"

namespace mxrt {

/// From a call's inputs, the numbers of its Scalars and a number for new names, to its outputs.
using SymbolRecipe =
    std::function<Symbol(const std::vector<Symbol>&, const std::vector<double>&, int64_t number)>;

/// Empty for a function that is neither an operator nor a symbol.
SymbolRecipe recipe_of(const ir::Function& function);

/// How the array was computed. Its variables, and the inputs that are not on the tape, are called
/// var0, var1 and so on.
Symbol recorded_symbol(const NDArray& array);

}  // namespace mxrt
