#include "io/iterators/iterator.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/suggest.h"

namespace mxrt::io {
namespace {

struct Kind {
  std::string_view name;
  std::string_view doc;
  std::unique_ptr<Reader> (*make)();
};

template <DType kDType>
std::unique_ptr<Reader> make_images() {
  return make_image_reader(kDType);
}

constexpr std::array kKinds{
    Kind{"CSVIter", "Reads a sample from each line of a file of numbers.", make_csv_reader},
    Kind{"LibSVMIter", "Reads a LibSVM file, whose columns count from 0, as CSR matrices.",
         make_libsvm_reader},
    Kind{"MNISTIter", "Reads MNIST's unpacked files, with pixels divided by 256.",
         make_mnist_reader},
    Kind{"ImageRecordIter", "Decodes and augments the JPEG and PNG images of a RecordIO file.",
         make_images<DType::kFloat32>},
    Kind{"ImageRecordUInt8Iter", "ImageRecordIter with dtype='uint8'.", make_images<DType::kUint8>},
    Kind{"ImageRecordInt8Iter", "ImageRecordIter with dtype='int8'.", make_images<DType::kInt8>},
    Kind{"ImageRecordIter_v1", "An older name of ImageRecordIter.", make_images<DType::kFloat32>},
    Kind{"ImageRecordUInt8Iter_v1", "An older name of ImageRecordUInt8Iter.",
         make_images<DType::kUint8>},
    Kind{"ImageDetRecordIter",
         "Decodes and augments images together with their boxes. A label is the image's channels, "
         "height and width, the number of values that follow, and the record's label.",
         make_detection_reader},
};

/// Lists a reader's attributes, and sets those that are given.
class Binder final : public Declaration {
 public:
  explicit Binder(const ops::Attributes* given) : given_(given) {}

  void hint(std::string_view name) override {
    declared.push_back({std::string(name), "Any", "None", "A tuning hint, which has no effect."});
  }
  void input_count(std::string_view /*name*/, int64_t* /*count*/) override {}

  std::vector<ops::AttributeInfo> declared;

 private:
  void on_attribute(std::string_view name, ops::Field field, std::string_view doc, ops::Need need,
                    std::string_view choices) override {
    declared.push_back({std::string(name), ops::annotation(field),
                        need == kRequired ? std::nullopt : std::optional(ops::spell(field)),
                        std::string(doc)});
    if (given_ == nullptr) return;
    const auto found = std::find_if(given_->begin(), given_->end(), [&](const auto& entry) {
      return entry.first == name && !std::holds_alternative<std::monostate>(entry.second);
    });
    if (found == given_->end()) {
      require(need != kRequired, "attribute '", name, "' is required");
      return;
    }
    blaming([&] { ops::assign(field, found->second); }, "attribute '", name, "'");
    if (choices.empty()) return;
    const std::string& word = *std::get<std::string*>(field);
    require(join_text("|", choices, "|").find(join_text("|", word, "|")) != std::string::npos,
            "attribute '", name, "': expected one of ", choices, ", but got '", word, "'");
  }

  const ops::Attributes* given_;
};

std::unique_ptr<Reader> make_reader(std::string_view name, const ops::Attributes& attributes) {
  const auto* kind = std::find_if(kKinds.begin(), kKinds.end(),
                                  [&](const Kind& candidate) { return candidate.name == name; });
  require(kind != kKinds.end(), "there is no such iterator");
  auto reader = kind->make();
  Binder binder(&attributes);
  reader->declare(binder);
  std::vector<std::string_view> known;
  for (const auto& attribute : binder.declared) known.push_back(attribute.name);
  for (const auto& [given, value] : attributes) {
    if (std::find(known.begin(), known.end(), given) != known.end()) continue;
    reader->warnings.push_back(join_text("there is no attribute '", given,
                                         "', so it has no effect.", suggest(given, known)));
  }
  reader->batching.validate();
  return reader;
}

}  // namespace

std::vector<IteratorInfo> all_iterators() {
  std::vector<IteratorInfo> all;
  for (const Kind& kind : kKinds) {
    Binder binder(nullptr);
    kind.make()->declare(binder);
    all.push_back({std::string(kind.name), std::string(kind.doc), std::move(binder.declared)});
  }
  return all;
}

Iterator::Iterator(const std::string& name, const ops::Attributes& attributes) : name_(name) {
  blaming(
      [&] {
        reader_ = make_reader(name, attributes);
        const int64_t count = reader_->open();
        schedule_.emplace(reader_->batching, count);
        schedule_->begin_pass(0);
        read_ahead();
        workers().wait_for_oldest();
      },
      name_);
}

Iterator::~Iterator() { abandon_inherited_workers(); }

void Iterator::abandon_inherited_workers() {
  // A fork copies neither their threads nor a usable lock, so they cannot even be destroyed.
  if (workers_process_ != ::getpid()) std::ignore = workers_.release();
}

Workers& Iterator::workers() {
  abandon_inherited_workers();
  if (!workers_) {
    workers_ = std::make_unique<Workers>(*reader_);
    workers_process_ = ::getpid();
    requested_ = delivered_;
  }
  return *workers_;
}

void Iterator::read_ahead() {
  Workers& pool = workers();
  const int64_t ahead = std::max<int64_t>(reader_->batching.prefetch, 1);
  for (; requested_ < schedule_->batch_count() && requested_ - delivered_ < ahead; ++requested_)
    pool.add(schedule_->batch(requested_));
}

std::optional<Batch> Iterator::next() {
  const std::lock_guard lock(mutex_);
  if (delivered_ == schedule_->batch_count()) return std::nullopt;
  read_ahead();
  ++delivered_;
  read_ahead();
  Batch batch = blaming([&] { return workers_->take_oldest(); }, name_);
  last_pad_ = batch.pad;
  reader_->finish(batch);
  return batch;
}

void Iterator::reset() {
  const std::lock_guard lock(mutex_);
  if (delivered_ == 0) return;
  workers().clear();
  schedule_->begin_pass(std::exchange(last_pad_, 0));
  requested_ = delivered_ = 0;
  read_ahead();
}

}  // namespace mxrt::io
