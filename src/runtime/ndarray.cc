#include "runtime/ndarray.h"

#include <array>

#include "runtime/state.h"

namespace mxrt {

Storage::Storage(Context context, int64_t bytes)
    : context(context), memory(backend_for(context), bytes) {}

NDArray::NDArray(TensorType type, Context context)
    : type_(std::move(type)),
      bytes_(type_.bytes()),
      storage_(std::make_shared<Storage>(context, bytes_)) {}

NDArray NDArray::view(int64_t offset, Shape shape) const {
  const int64_t count = element_count(shape);
  require(offset >= 0 && offset <= type_.size() - count, "an array of shape ", type_.shape,
          " does not hold one of shape ", shape, " at element ", offset);
  NDArray result;
  result.type_ = {std::move(shape), dtype()};
  result.bytes_ = count * size_of(dtype());
  result.offset_ = offset_ + offset * size_of(dtype());
  result.storage_ = storage_;
  return result;
}

void NDArray::read(const std::function<void(const std::byte*)>& reader) const {
  engine::Engine::get().wait({std::array{variable()}, {}}, [&] { reader(data()); });
}

void NDArray::write(const std::function<void(std::byte*)>& writer) const {
  engine::Engine::get().wait({{}, std::array{variable()}}, [&] { writer(data()); });
}

NDArray lazy_zeros(TensorType type, Context context) {
  NDArray array(std::move(type), context);
  array.write([&](std::byte* data) { backend_for(context).zero_lazily(data, array.bytes()); });
  return array;
}

std::vector<const NDArray*> pointers_to(const std::vector<NDArray>& arrays) {
  std::vector<const NDArray*> pointers;
  pointers.reserve(arrays.size());
  for (const NDArray& array : arrays) pointers.push_back(&array);
  return pointers;
}

}  // namespace mxrt
