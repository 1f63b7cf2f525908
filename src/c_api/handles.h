#pragma once

// The handles and packed lists that several areas of the C ABI take.

#include "c_api/boundary.h"
#include "mxnet/c_api.h"
#include "runtime/autograd/tape.h"
#include "runtime/call/invoke.h"
#include "symbol/infer.h"
#include "symbol/walk.h"

namespace mxrt::c {

/// Throws for a blank handle. `behind<NDArray>` allows one.
NDArray& array_of(NDArrayHandle handle);
NDArrayHandle new_handle(NDArray array);
std::vector<NDArray> arrays_of(const NDArrayHandle* handles, int64_t count, std::string_view name);
/// A null list, or a null or blank handle in it, gives empty arrays.
std::vector<NDArray> optional_arrays(const NDArrayHandle* handles, int64_t count);

/// Gives a caller new handles, with null for an empty array.
class LentArrays {
 public:
  NDArrayHandle* keep(std::vector<NDArray> arrays);
  /// Of the arrays that were kept last.
  int* storage_types() { return storage_.data(); }

 private:
  std::vector<NDArrayHandle> handles_;
  std::vector<int> storage_;
};

/// The last parameters of a function that calls an operator or a graph.
class Outputs {
 public:
  Outputs(int* count, NDArrayHandle** handles);

  /// The arrays to write. Empty if the caller wants new ones, or gave a blank handle.
  std::span<NDArray* const> targets() const;
  /// Returns the storage type of each.
  const int* deliver(const ir::Function& function, std::vector<NDArray> results) const;

 private:
  int* count_;
  NDArrayHandle** handles_;
  std::vector<NDArray*> given_;
};

/// What a SymbolHandle points to.
struct SymbolBox {
  /// An operator that still awaits MXSymbolCompose.
  struct Atom {
    const ops::Definition* definition;
    SymbolAttributes attributes;
  };
  std::variant<Symbol, Atom> contents;
};

/// For an atom, the operator over variables.
Symbol symbol_of(SymbolHandle handle);
SymbolHandle new_handle(Symbol symbol);

GradientRequest request_numbered(int64_t number);
StorageType storage_numbered(int64_t number);

/// Throws unless `count` is the number of elements.
void require_size(const NDArray& array, uint64_t count, std::string_view name);

template <class Size, class Start>
ShapesByName unpack_shapes(const std::vector<std::string>& names, const Start* starts,
                           const Size* sizes) {
  ShapesByName shapes;
  require(starts != nullptr || names.empty(), "starts is null");
  for (size_t i = 0; i < names.size(); ++i) {
    const int64_t rank = int64_t{starts[i + 1]} - starts[i];
    require(rank >= 0 && rank <= kMaxRank, "starts gives '", names[i], "' a rank of ", rank);
    require(sizes != nullptr || rank == 0, "sizes is null");
    shapes[names[i]] = rank == 0 ? Shape() : Shape(sizes + starts[i], sizes + starts[i + 1]);
  }
  return shapes;
}

/// A dtype of -1 is left out.
TypesByName unpack_types(const std::vector<std::string>& names, const int* dtypes);

/// Null for a null callback.
std::shared_ptr<const Monitor> monitor_for(ExecutorMonitorCallback show, void* user, bool inputs);

}  // namespace mxrt::c
