#include "io/array_list.h"

#include <algorithm>
#include <bit>

#include "io/file.h"
#include "io/mistakes.h"
#include "runtime/state.h"

namespace mxrt::io {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are stored");

constexpr uint64_t kListMagic = 0x112;
constexpr uint32_t kV1 = 0xF993FAC8;
constexpr uint32_t kV2 = 0xF993FAC9;
constexpr uint32_t kV3 = 0xF993FACA;
constexpr int32_t kDense = 0;

void check_start(Source& source) {
  std::string start = source.read_text(std::min<uint64_t>(source.remaining(), 8), "the header");
  if (is_array_list(start)) {
    source.read<uint64_t>("the header");
    return;
  }
  start += source.read_text(std::min<uint64_t>(source.remaining(), kLookalikeBytes), "the header");
  refuse_lookalike(start);
  require(first_character(start) != '{',
          "it is JSON, not a list of arrays. A symbol is read with mx.sym.load.");
  fail("it does not start as a list of arrays does, so it is damaged or in another format");
}

void check_mode(uint32_t version) {
  if (version == kV3) {
    require(current_mode().numpy_shape,
            "it was saved in NumPy-shape mode. Load it inside 'with mx.np_shape():'.");
  } else {
    require(!thread_state().numpy_shape || global_numpy_shape(),
            "it was saved outside NumPy-shape mode. Load it inside 'with mx.np_shape(False):'.");
  }
}

void check_storage(int32_t storage) {
  if (storage == 1 || storage == 2) {
    fail_as(ErrorKind::kNotImplemented, "it is sparse (", storage == 1 ? "row_sparse" : "csr",
            "), and this version of mxrt does not read sparse arrays yet");
  }
  // -1 comes before the shape of a record that holds no array.
  require(storage == kDense || storage == -1, "it is damaged: there is no storage type ", storage);
}

/// Null for a record that holds no array. In V0, `first` is the rank.
std::optional<Shape> read_shape(Source& source, uint32_t first) {
  const bool versioned = first == kV1 || first == kV2 || first == kV3;
  const int64_t rank = versioned ? int64_t{source.read<int32_t>("its rank")} : int64_t{first};
  require(rank >= -1 && rank <= kMaxRank, "it is damaged: its rank reads as ", rank);
  if (rank == -1 || (rank == 0 && first != kV3)) return std::nullopt;
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    shape.push_back(versioned ? source.read<int64_t>("its shape")
                              : int64_t{source.read<uint32_t>("its shape")});
  }
  if (first == kV3 && std::find(shape.begin(), shape.end(), -1) != shape.end()) return std::nullopt;
  return shape;
}

NDArray read_array(Source& source, bool in_any_mode = false) {
  const auto first = source.read<uint32_t>("its header");
  if (first == kV2 || first == kV3) check_storage(source.read<int32_t>("its storage type"));
  const std::optional<Shape> shape = read_shape(source, first);
  if (!in_any_mode) check_mode(first);
  if (!shape) return {};
  const bool from_gpu =
      source.read<int32_t>("its device") == static_cast<int32_t>(DeviceType::kGpu);
  const Context gpu{DeviceType::kGpu, source.read<int32_t>("its device")};
  const TensorType type{*shape, dtype_from_flag(source.read<int32_t>("its dtype"))};
  const std::string what = join_text("its ", type.dtype, " values of shape ", type.shape);
  source.expect(type.size(), size_of(type.dtype), what);
  NDArray array(type, from_gpu && is_available(gpu) ? gpu : Context());
  array.write([&](std::byte* data) { source.read(data, array.bytes(), what); });
  return array;
}

ArrayList read_list(Source source) {
  check_start(source);
  ArrayList list;
  const auto count = source.read<uint64_t>("the number of arrays");
  source.expect(count, sizeof(uint32_t), join_text(count, " arrays"));
  for (uint64_t i = 0; i < count; ++i)
    list.arrays.push_back(blaming([&] { return read_array(source); }, "array ", i));
  const auto name_count = source.read<uint64_t>("the number of names");
  require(name_count == 0 || name_count == count, "it is damaged: it has ", count, " arrays but ",
          name_count, " names");
  for (uint64_t i = 0; i < name_count; ++i)
    list.names.push_back(source.read_text(source.read<uint64_t>("a name"), "a name"));
  return list;
}

template <class T>
void put(const Sink& sink, T number) {
  sink(&number, sizeof(T));
}

void write_array(const Sink& sink, const NDArray& array, bool numpy_shape) {
  // In V2 a rank of 0 would mean that there is no array.
  const Shape shape = array.shape().empty() && !numpy_shape ? Shape{1} : array.shape();
  put(sink, numpy_shape ? kV3 : kV2);
  put(sink, kDense);
  put(sink, static_cast<int32_t>(shape.size()));
  for (const int64_t size : shape) put(sink, size);
  put(sink, static_cast<int32_t>(array.context().type));
  put(sink, array.context().id);
  put(sink, static_cast<int32_t>(array.dtype()));
  array.read([&](const std::byte* data) { sink(data, array.bytes()); });
}

void write_list(const Sink& sink, const ArrayList& list) {
  require(list.names.empty() || list.names.size() == list.arrays.size(), "there are ",
          list.arrays.size(), " arrays but ", list.names.size(), " names");
  put(sink, kListMagic);
  put<uint64_t>(sink, 0);
  put<uint64_t>(sink, list.arrays.size());
  for (const NDArray& array : list.arrays) write_array(sink, array, current_mode().numpy_shape);
  put<uint64_t>(sink, list.names.size());
  for (const std::string& name : list.names) {
    put<uint64_t>(sink, name.size());
    sink(name.data(), name.size());
  }
}

}  // namespace

bool is_array_list(std::string_view start) {
  const std::string_view magic(reinterpret_cast<const char*>(&kListMagic), sizeof(kListMagic));
  return !start.empty() && magic.starts_with(start.substr(0, magic.size()));
}

ArrayList load_arrays(const std::string& path) {
  return blaming([&] { return read_list(Source::open(path)); }, "cannot load '", path, "'");
}

ArrayList load_arrays_from_buffer(std::string_view bytes) {
  return blaming([&] { return read_list(Source::over(bytes)); }, "cannot load the buffer");
}

std::string array_to_record(const NDArray& array) {
  std::string record;
  const auto append = [&](const void* data, size_t bytes) {
    record.append(static_cast<const char*>(data), bytes);
  };
  write_array(append, array, current_mode().numpy_shape || array.shape().empty());
  return record;
}

NDArray array_from_record(std::string_view bytes) {
  Source source = Source::over(bytes);
  NDArray array = blaming([&] { return read_array(source, true); }, "cannot load the record");
  require(bool(array), "cannot load the record: it holds no array");
  return array;
}

void save_arrays(const std::string& path, const ArrayList& list) {
  blaming([&] { replace_file(path, [&](const Sink& sink) { write_list(sink, list); }); },
          "cannot save '", path, "'");
}

}  // namespace mxrt::io
