#include "c_api/boundary.h"
#include "io/record.h"
#include "mxnet/c_api.h"

using namespace mxrt;
using namespace mxrt::c;

namespace {

struct RecordReader {
  io::InputFile file;
  /// Its end is where the next one starts.
  io::Record latest{};
};

}  // namespace

int MXRecordIOWriterCreate(const char* path, RecordIOHandle* result) {
  return guard(NEEDS(path, result), [&] { *result = new io::RecordWriter(path); });
}

int MXRecordIOWriterFree(RecordIOHandle writer) { return release<io::RecordWriter>(writer); }

int MXRecordIOWriterWriteRecord(RecordIOHandle writer, const char* payload, size_t bytes) {
  return guard(NEEDS(writer, payload),
               [&] { behind<io::RecordWriter>(writer).write({payload, bytes}); });
}

int MXRecordIOWriterTell(RecordIOHandle writer, size_t* offset) {
  return guard(NEEDS(writer, offset),
               [&] { *offset = behind<io::RecordWriter>(writer).position(); });
}

int MXRecordIOReaderCreate(const char* path, RecordIOHandle* result) {
  return guard(NEEDS(path, result), [&] { *result = new RecordReader{io::InputFile(path)}; });
}

int MXRecordIOReaderFree(RecordIOHandle reader) { return release<RecordReader>(reader); }

int MXRecordIOReaderReadRecord(RecordIOHandle reader, const char** payload, size_t* bytes) {
  return guard(NEEDS(reader, payload, bytes), [&] {
    auto& [file, latest] = behind<RecordReader>(reader);
    std::optional<io::Record> next = io::read_record(file, latest.end);
    if (next) latest = std::move(*next);
    *payload = next ? latest.payload.data() : nullptr;
    *bytes = next ? latest.payload.size() : 0;
  });
}

int MXRecordIOReaderSeek(RecordIOHandle reader, size_t offset) {
  return guard(NEEDS(reader), [&] { behind<RecordReader>(reader).latest.end = offset; });
}

int MXRecordIOReaderTell(RecordIOHandle reader, size_t* offset) {
  return guard(NEEDS(reader, offset), [&] { *offset = behind<RecordReader>(reader).latest.end; });
}
