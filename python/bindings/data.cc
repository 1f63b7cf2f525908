// Records, images and the iterators over files. Paths cross as bytes.

#include "interrupt.h"
#include "io/image/arrays.h"
#include "io/image/decode.h"
#include "io/iterators/iterator.h"
#include "io/record.h"

namespace mxrt::python {
namespace {

/// Opening a pipe waits for its other end, which may be a thread of Python's.
template <class File>
std::unique_ptr<File> open_file(const std::string& path) {
  std::unique_ptr<File> file;
  interruptibly([&] { file = std::make_unique<File>(path); });
  return file;
}

void bind_records(py::module_& module) {
  py::class_<io::InputFile>(module, "RecordReader")
      .def(py::init(&open_file<io::InputFile>))
      .def("read", [](const io::InputFile& file, uint64_t offset) -> py::object {
        const auto record = result_without_gil([&] { return io::read_record(file, offset); });
        if (!record) return py::none();
        return py::make_tuple(py::bytes(record->payload), record->end);
      });
  py::class_<io::RecordWriter>(module, "RecordWriter")
      .def(py::init(&open_file<io::RecordWriter>))
      .def("write", &io::RecordWriter::write)
      .def("tell", &io::RecordWriter::position);
  module.def("read_index", [](const std::string& path) {
    py::list entries;
    for (const auto& [key, offset] : result_without_gil([&] { return io::read_index(path); }))
      entries.append(py::make_tuple(py::bytes(key), offset));
    return entries;
  });
  module.def("read_image_list", [](const std::string& path) {
    py::list entries;
    for (const auto& image : result_without_gil([&] { return io::read_image_list(path); }))
      entries.append(py::make_tuple(image.id, image.labels, py::bytes(image.path)));
    return entries;
  });
}

void bind_images(py::module_& module) {
  module.def("can_decode_images", io::can_decode_images);
  module.def("decode_image", [](const py::bytes& encoded, bool color, bool rgb) {
    const std::string_view bytes = encoded;
    return result_without_gil([&] {
      return blaming([&] { return io::decode_image(bytes, color, rgb); }, "imdecode: buf");
    });
  });
  module.def("read_image", [](const std::string& path, bool color, bool rgb) {
    return result_without_gil(
        [&] { return blaming([&] { return io::read_image(path, color, rgb); }, "imread"); });
  });
  module.def("resize_image", [](const NDArray& image, std::array<int64_t, 4> box, int64_t width,
                                int64_t height, int64_t how) {
    const io::Region region{box[0], box[1], {box[2], box[3]}};
    return result_without_gil([&] {
      return blaming([&] { return io::resize_image(image, region, {width, height}, how); },
                     "imresize");
    });
  });
}

void bind_iterators(py::module_& module) {
  module.def("all_iterators", [] {
    py::list all;
    for (const auto& info : io::all_iterators())
      all.append(py::make_tuple(info.name, info.doc, info.attributes));
    return all;
  });
  py::class_<io::Iterator>(module, "Iterator")
      .def(py::init([](const std::string& name, const py::dict& given) {
        ops::Attributes attributes;
        for (const auto& [key, value] : given) {
          attributes.emplace_back(key.cast<std::string>(), py::isinstance<py::bytes>(value)
                                                               ? value.cast<std::string>()
                                                               : to_attribute(value));
        }
        return result_without_gil([&] { return std::make_unique<io::Iterator>(name, attributes); });
      }))
      .def("warnings", [](const io::Iterator& self) { return self.reader().warnings; })
      .def("types",
           [](const io::Iterator& self) {
             const auto pair = [](const TensorType& type) {
               return py::make_tuple(py::tuple(py::cast(type.shape)), type.dtype);
             };
             return py::make_tuple(pair(self.reader().data_type), pair(self.reader().label_type));
           })
      .def("reset", [](io::Iterator& self) { without_gil([&] { self.reset(); }); })
      .def("next", [](io::Iterator& self) -> py::object {
        const auto batch = result_without_gil([&] { return self.next(); });
        if (!batch) return py::none();
        return py::make_tuple(batch->data, batch->label, batch->index, batch->pad);
      });
}

}  // namespace

void bind_data(py::module_& module) {
  bind_records(module);
  bind_images(module);
  bind_iterators(module);
}

}  // namespace mxrt::python
