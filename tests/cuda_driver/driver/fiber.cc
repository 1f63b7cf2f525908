#include "driver/fiber.h"

#include <sys/mman.h>

#include <array>

#include "machine/call.h"

asm(R"(
  .pushsection .text
  .globl switch_fiber
  .hidden switch_fiber
  .type switch_fiber, @function
switch_fiber:
  .irp saved, rbx, rbp, r12, r13, r14, r15
  push %\saved
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp saved, r15, r14, r13, r12, rbp, rbx
  pop %\saved
  .endr
  pop %rax
  jmp *%rax
  .popsection
)");

namespace stand_in {
namespace {

constexpr size_t kStackBytes = size_t{128} << 10;
constexpr size_t kGuardBytes = 4096;
constexpr size_t kCacheLine = 64;
constexpr int kSavedRegisters = 6;

std::array<void**, 1024> stack_tops;

void** new_stack(size_t number) {
  void* mapped =
      mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(mapped != MAP_FAILED, CUDA_ERROR_LAUNCH_FAILED, "the host has no room for a stack");
  mprotect(mapped, kGuardBytes, PROT_NONE);
  // Staggered, or all tops would fall in one set of the cache.
  return reinterpret_cast<void**>(static_cast<char*>(mapped) + kStackBytes -
                                  number % 64 * kCacheLine);
}

}  // namespace

void* new_fiber(size_t stack_number, void (*entry)()) {
  void**& top = stack_tops[stack_number];
  if (!top) top = new_stack(stack_number);
  top[-1] = nullptr;  // the return address
  top[-2] = reinterpret_cast<void*>(entry);
  return static_cast<void*>(top - 2 - kSavedRegisters);
}

}  // namespace stand_in
