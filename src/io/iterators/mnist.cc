#include <endian.h>

#include <algorithm>

#include "io/input_file.h"
#include "io/iterators/reader.h"
#include "io/mistakes.h"

namespace mxrt::io {
namespace {

/// An IDX file of bytes.
struct ByteArray {
  Shape shape;
  std::string bytes;
};

ByteArray read_idx(const std::string& path, uint32_t rank) {
  const InputFile file(path);
  return blaming(
      [&] {
        const std::string contents = file.read(0, file.size());
        refuse_lookalike(std::string_view(contents).substr(0, kLookalikeBytes));
        Source source = Source::over(contents);
        const auto number = [&] { return be32toh(source.read<uint32_t>("the header")); };
        require(number() == 0x800 + rank, "it is not an IDX file of ",
                rank == 1 ? "labels" : "images");
        ByteArray array;
        while (array.shape.size() < rank) array.shape.push_back(number());
        array.bytes = source.read_text(element_count(array.shape), "the samples");
        return array;
      },
      "cannot read '", path, "'");
}

class MnistReader final : public Reader {
 public:
  MnistReader() {
    batching.batch_size = 128;
    batching.shuffle = batching.drop_short_batch = true;
    batching.shuffle_anew = false;
  }

 private:
  void declare(Declaration& d) override {
    d.attribute("image", &image_path_, "The file of images.");
    d.attribute("label", &label_path_, "The file of labels.");
    d.attribute("batch_size", &batching.batch_size, "A short last batch is dropped.");
    d.attribute("shuffle", &batching.shuffle, "Shuffles once, for all passes.");
    d.attribute("flat", &flat_, "Gives each image as a vector, not as (1, height, width).");
    d.attribute("seed", &batching.seed, "The seed of the order.");
    d.hint("silent");
    batching.declare_parts(d);
    batching.declare_prefetch(d);
    d.attribute("dtype", &data_type.dtype, "Only float32.");
  }

  int64_t open() override {
    require(data_type.dtype == DType::kFloat32, "dtype must be float32, not ", data_type.dtype);
    images_ = read_idx(image_path_, 3);
    labels_ = read_idx(label_path_, 1);
    const Shape& shape = images_.shape;
    require(shape[0] == labels_.shape[0], "'", image_path_, "' has ", shape[0], " images, but '",
            label_path_, "' has ", labels_.shape[0], " labels");
    data_type.shape =
        batch_of("an image", flat_ ? Shape{shape[1] * shape[2]} : Shape{1, shape[1], shape[2]});
    label_type.shape = {batching.batch_size};
    return shape[0];
  }

  void fill(Batch& batch, const Portion& portion) const override {
    const int64_t pixels = images_.shape[1] * images_.shape[2];
    for (int64_t slot = 0; const int64_t position : portion.positions) {
      const char* const image = images_.bytes.data() + position * pixels;
      std::transform(image, image + pixels, slot_of<float>(batch.data, slot),
                     [](uint8_t pixel) { return pixel / 256.0F; });
      *slot_of<float>(batch.label, slot++) = static_cast<uint8_t>(labels_.bytes[position]);
    }
  }

  std::string image_path_ = "./train-images-idx3-ubyte";
  std::string label_path_ = "./train-labels-idx1-ubyte";
  bool flat_ = false;
  ByteArray images_;
  ByteArray labels_;
};

}  // namespace

std::unique_ptr<Reader> make_mnist_reader() { return std::make_unique<MnistReader>(); }

}  // namespace mxrt::io
