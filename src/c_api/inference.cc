// Shapes and dtypes of a symbol.

#include <algorithm>
#include <array>

#include "c_api/handles.h"
#include "runtime/call/state.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

std::vector<std::string> names_given(const Symbol& symbol, uint32_t count, const char** names) {
  if (names != nullptr) return texts(names, count, "names");
  std::vector<std::string> arguments = symbol.input_names(Symbol::Inputs::kArguments);
  require(count <= arguments.size(), "the symbol has ", arguments.size(), " arguments, not ",
          count);
  arguments.resize(count);
  return arguments;
}

template <class Size, class Rank>
class LentShapes {
 public:
  template <class Count>
  void lend(const std::vector<ops::PartialShape>& shapes, Count* count, const Rank** ranks,
            const Size*** sizes) {
    const ir::Mode mode = current_mode();
    ranks_.clear();
    pointers_.clear();
    sizes_.resize(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i) {
      const ops::PartialShape written = to_written(shapes[i], mode);
      ranks_.push_back(narrowed<Rank>(written ? std::ssize(*written) : mode.numpy_shape ? -1 : 0));
      pointers_.push_back(sizes_[i].keep(written.value_or(Shape())));
    }
    *count = narrowed<Count>(shapes.size());
    *ranks = ranks_.data();
    *sizes = pointers_.data();
  }

 private:
  std::vector<Lent<Size>> sizes_;
  std::vector<Rank> ranks_;
  std::vector<const Size*> pointers_;
};

template <class Start, class Size, class Count, class Rank>
int infer_shape(const char* function, bool partial,
                MXNET_INFER_SHAPE_PARAMETERS(Start, Size, Count, Rank)) {
  return guard(
      NEEDS_AS(function, symbol, argument_count, argument_ranks, argument_sizes, output_count,
               output_ranks, output_sizes, state_count, state_ranks, state_sizes, complete),
      [&] {
        thread_local std::array<LentShapes<Size, Rank>, 3> lent;
        const SymbolIndex index(symbol_of(symbol));
        const auto all = infer_shapes(
            index, unpack_shapes(names_given(index.symbol(), count, names), starts, sizes),
            {.training = false, .numpy_shape = current_mode().numpy_shape});
        const Inferred found(index, all);
        lent[0].lend(found.arguments, argument_count, argument_ranks, argument_sizes);
        lent[1].lend(found.outputs, output_count, output_ranks, output_sizes);
        lent[2].lend(found.auxiliary, state_count, state_ranks, state_sizes);
        *complete = partial || found.all_are(ops::is_complete);
      });
}

int infer_type(const char* function, bool partial, MXNET_INFER_TYPE_PARAMETERS) {
  const auto lend = [](const std::vector<PartialType>& types, std::vector<int>& kept,
                       uint32_t* length, const int** first) {
    kept.clear();
    for (const PartialType& type : types) kept.push_back(type ? static_cast<int>(*type) : -1);
    *length = narrowed<uint32_t>(kept.size());
    *first = kept.data();
  };
  return guard(NEEDS_AS(function, symbol, argument_count, argument_dtypes, output_count,
                        output_dtypes, state_count, state_dtypes, complete),
               [&] {
                 thread_local std::array<std::vector<int>, 3> kept;
                 const SymbolIndex index(symbol_of(symbol));
                 const TypesByName given =
                     unpack_types(names_given(index.symbol(), count, names), dtypes);
                 const Inferred found(index, infer_types(index, given));
                 lend(found.arguments, kept[0], argument_count, argument_dtypes);
                 lend(found.outputs, kept[1], output_count, output_dtypes);
                 lend(found.auxiliary, kept[2], state_count, state_dtypes);
                 *complete = partial || found.all_are([](PartialType x) { return x.has_value(); });
               });
}

}  // namespace

#define DEFINE_INFER_SHAPE(name, partial, ...)                                                   \
  int name(MXNET_INFER_SHAPE_PARAMETERS(__VA_ARGS__)) {                                          \
    return infer_shape(#name, partial, symbol, count, names, starts, sizes, argument_count,      \
                       argument_ranks, argument_sizes, output_count, output_ranks, output_sizes, \
                       state_count, state_ranks, state_sizes, complete);                         \
  }
DEFINE_INFER_SHAPE(MXSymbolInferShape, false, uint32_t, uint32_t, uint32_t, uint32_t)
DEFINE_INFER_SHAPE(MXSymbolInferShapeEx, false, uint32_t, int, uint32_t, int)
DEFINE_INFER_SHAPE(MXSymbolInferShapeEx64, false, int64_t, int64_t, size_t, int)
DEFINE_INFER_SHAPE(MXSymbolInferShapePartial, true, uint32_t, uint32_t, uint32_t, uint32_t)
DEFINE_INFER_SHAPE(MXSymbolInferShapePartialEx, true, uint32_t, int, uint32_t, int)
DEFINE_INFER_SHAPE(MXSymbolInferShapePartialEx64, true, int64_t, int64_t, size_t, int)

int MXSymbolInferType(MXNET_INFER_TYPE_PARAMETERS) {
  return infer_type(__func__, false, symbol, count, names, dtypes, argument_count, argument_dtypes,
                    output_count, output_dtypes, state_count, state_dtypes, complete);
}

int MXSymbolInferTypePartial(MXNET_INFER_TYPE_PARAMETERS) {
  return infer_type(__func__, true, symbol, count, names, dtypes, argument_count, argument_dtypes,
                    output_count, output_dtypes, state_count, state_dtypes, complete);
}
