#include "support.h"

namespace mxnet::test {
namespace {

/// What front ends do first and last. 1.9.1 needs both: it registers some operators only when they
/// are listed, and without notice its threads abort the exit.
struct FrontEnd final : testing::Environment {
  void SetUp() override {
    uint32_t count = 0;
    const char** names = nullptr;
    OK(MXListAllOpNames(&count, &names));
  }
  void TearDown() override { OK(MXNotifyShutdown()); }
};

}  // namespace
}  // namespace mxnet::test

int main(int count, char** arguments) {
  testing::InitGoogleTest(&count, arguments);
  testing::AddGlobalTestEnvironment(new mxnet::test::FrontEnd);
  return RUN_ALL_TESTS();
}
