#include "runtime/ndarray.h"

#include <array>

#include "runtime/state.h"

namespace mxrt {
namespace {

void when_readable(const NDArray& array, const engine::Engine::Work& work) {
  engine::Engine::get().wait({std::array{array.variable()}, {}}, work);
}

void when_writable(const NDArray& array, const engine::Engine::Work& work) {
  engine::Engine::get().wait({{}, std::array{array.variable()}}, work);
}

}  // namespace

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

void NDArray::wait_to_read() const {
  when_readable(*this, [&] { backend().synchronize(); });
}

void NDArray::copy_to_host(void* host) const {
  when_readable(*this, [&] { backend().download(static_cast<std::byte*>(host), data(), bytes_); });
}

void NDArray::copy_from_host(const void* host) const {
  when_writable(*this,
                [&] { backend().upload(data(), static_cast<const std::byte*>(host), bytes_); });
}

void NDArray::read(const std::function<void(const std::byte*)>& reader) const {
  if (backend().is_host()) {
    when_readable(*this, [&] { reader(data()); });
    return;
  }
  const NDArray staged(type_, Context());
  copy_to_host(staged.data());
  reader(staged.data());
}

void NDArray::write(const std::function<void(std::byte*)>& writer) const {
  if (backend().is_host()) {
    when_writable(*this, [&] { writer(data()); });
    return;
  }
  const NDArray staged(type_, Context());
  writer(staged.data());
  copy_from_host(staged.data());
}

NDArray lazy_zeros(TensorType type, Context context) {
  NDArray array(std::move(type), context);
  when_writable(array, [&] { array.backend().zero_lazily(array.data(), array.bytes()); });
  return array;
}

std::vector<const NDArray*> pointers_to(const std::vector<NDArray>& arrays) {
  std::vector<const NDArray*> pointers;
  pointers.reserve(arrays.size());
  for (const NDArray& array : arrays) pointers.push_back(&array);
  return pointers;
}

}  // namespace mxrt
