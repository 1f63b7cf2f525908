#include <gtest/gtest.h>

#include <filesystem>

#include "base/error.h"
#include "io/input_file.h"
#include "targets.h"

namespace mxrt::fuzz {
namespace {

bool accepts(Target target, std::string_view bytes) {
  try {
    target(bytes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

TEST(Corpus, FilesAreReadOrRefusedAsNamedAndSurviveBeingCutShort) {
  for (const auto& [name, target] : targets()) {
    for (const io::InputFile& file : io::open_all(MXRT_CORPUS "/" + name)) {
      SCOPED_TRACE(file.path());
      const std::string bytes = file.read(0, file.size());
      const bool bad = std::filesystem::path(file.path()).filename().string().starts_with("bad");
      EXPECT_EQ(accepts(target, bytes), !bad);
      for (size_t size = 0; size < bytes.size(); ++size)
        EXPECT_NO_THROW(accepts(target, bytes.substr(0, size))) << "cut to " << size;
    }
  }
}

}  // namespace
}  // namespace mxrt::fuzz
