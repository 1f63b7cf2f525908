#include "targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "io/array_list.h"
#include "io/iterators/iterator.h"
#include "io/record.h"
#include "io/symbol_json.h"
#include "io/text.h"
#include "runtime/call/state.h"

namespace mxrt::fuzz {
namespace {

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

/// What was accepted must not be refused later.
template <class Body>
void must_work(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

/// Tries several readers on the same bytes, and refuses them only if all do.
void any_of(std::initializer_list<std::function<void()>> readers) {
  size_t refusals = 0;
  for (const auto& read : readers) {
    try {
      read();
    } catch (const Error&) {
      if (++refusals == readers.size()) throw;
    }
  }
}

std::string file_with(std::string_view bytes) {
  static const int kFile = ::memfd_create("fuzz", 0);
  expect(::ftruncate(kFile, 0) == 0 &&
             ::pwrite(kFile, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
         "cannot write the input");
  return join_text("/proc/self/fd/", kFile);
}

void in_either_shape_mode(const std::function<void()>& read) {
  const auto in_numpy_mode = [&] {
    const StateScope scope;
    thread_state().numpy_shape = true;
    read();
  };
  any_of({read, in_numpy_mode});
}

void params(std::string_view bytes) {
  in_either_shape_mode([&] {
    for (const NDArray& array : io::load_arrays_from_buffer(bytes).arrays) {
      if (!array) continue;
      must_work([&] {
        const std::string record = io::array_to_record(array);
        expect(io::array_to_record(io::array_from_record(record)) == record, "an array changed");
      });
    }
  });
}

void symbol(std::string_view bytes) {
  in_either_shape_mode([&] {
    const Symbol loaded = io::symbol_from_json(bytes).symbol;
    must_work([&] {
      const Symbol again = io::symbol_from_json(io::symbol_to_json(loaded)).symbol;
      expect(again.output_names() == loaded.output_names(), "the outputs changed");
    });
  });
}

/// The item of that name. Any other text picks one too, or few inputs would reach a value.
template <class Items, class Name>
const auto& choose(const Items& items, std::string_view text, const Name& name) {
  require(!items.empty(), "there is nothing to choose from");
  const auto found = std::ranges::find(items, text, name);
  return found != items.end() ? *found : items[std::hash<std::string_view>()(text) % items.size()];
}

/// A line with an operator's name, then lines of `attribute=value`.
void attributes(std::string_view bytes) {
  const auto lines = io::split_fields(bytes, '\n');
  require(!lines.empty(), "there is no operator");
  const ops::Definition& op = *choose(ops::all_operators(), lines[0], &ops::Definition::name);
  SymbolAttributes given;
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const size_t sign = line.find('=');
    std::string name(line.substr(0, sign));
    if (name != op.input_count_attribute)
      name = choose(op.attributes, name, &ops::AttributeInfo::name).name;
    given.emplace(name, line.substr(sign + 1));
  }
  Symbol::compose(op, "node", given, {});
}

void records(std::string_view bytes) {
  const std::string path = file_with(bytes);
  const auto read_records = [&] {
    const io::InputFile file(path);
    for (const uint64_t offset : io::find_records(file)) {
      std::optional<io::Record> record;
      must_work([&] { record = io::read_record(file, offset); });
      io::unpack_image_record(record.value().payload);
    }
  };
  any_of({read_records, [&] { io::read_index(path); }, [&] { io::read_image_list(path); }});
}

void read_table(const std::string& kind, ops::Attributes attributes) {
  attributes.insert(attributes.end(), {{"batch_size", int64_t{2}}, {"data_shape", "(3,)"}});
  io::Iterator iterator(kind, attributes);
  while (const auto batch = iterator.next())
    expect(batch->data.shape() == Shape{2, 3}, "a batch has the wrong shape");
}

void csv(std::string_view bytes) {
  const std::string path = file_with(bytes);
  any_of({[&] { read_table("CSVIter", {{"data_csv", path}}); },
          [&] { read_table("CSVIter", {{"data_csv", path}, {"dtype", "int32"}}); }});
}

void libsvm(std::string_view bytes) {
  read_table("LibSVMIter", {{"data_libsvm", file_with(bytes)}});
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> kAll{
      {"params", params},   {"symbol", symbol}, {"attributes", attributes},
      {"records", records}, {"csv", csv},       {"libsvm", libsvm}};
  return kAll;
}

}  // namespace mxrt::fuzz
