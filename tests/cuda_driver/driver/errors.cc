// The names and descriptions of the statuses that this driver returns.
#include <cuda.h>

#include <algorithm>
#include <array>

namespace {

struct Status {
  CUresult code;
  const char* name;
  const char* description;
};

#define STATUS(name, description) {CUDA_##name, "CUDA_" #name, description}
constexpr auto kStatuses = std::to_array<Status>({
    STATUS(SUCCESS, "no error"),
    STATUS(ERROR_INVALID_VALUE, "an argument is invalid"),
    STATUS(ERROR_OUT_OF_MEMORY, "out of memory"),
    STATUS(ERROR_NOT_INITIALIZED, "the driver is not initialised"),
    STATUS(ERROR_NO_DEVICE, "there is no device"),
    STATUS(ERROR_INVALID_DEVICE, "there is no such device"),
    STATUS(ERROR_INVALID_IMAGE, "the image is invalid"),
    STATUS(ERROR_INVALID_CONTEXT, "the context is invalid"),
    STATUS(ERROR_NO_BINARY_FOR_GPU, "the image is for another GPU"),
    STATUS(ERROR_PEER_ACCESS_UNSUPPORTED, "the devices are not peers"),
    STATUS(ERROR_INVALID_PTX, "the PTX is invalid"),
    STATUS(ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver"),
    STATUS(ERROR_OPERATING_SYSTEM, "a system call failed"),
    STATUS(ERROR_INVALID_HANDLE, "a handle is invalid"),
    STATUS(ERROR_ILLEGAL_STATE, "the call is not allowed in this state"),
    STATUS(ERROR_NOT_FOUND, "there is no such symbol"),
    STATUS(ERROR_NOT_READY, "the work has not finished"),
    STATUS(ERROR_ILLEGAL_ADDRESS, "a kernel touched an illegal address"),
    STATUS(ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled"),
    STATUS(ERROR_MISALIGNED_ADDRESS, "a kernel touched a misaligned address"),
    STATUS(ERROR_LAUNCH_FAILED, "a kernel failed"),
    STATUS(ERROR_NOT_SUPPORTED, "the call is not supported"),
    STATUS(ERROR_STREAM_CAPTURE_UNSUPPORTED, "the call is not allowed during capture"),
    STATUS(ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier error invalidated the capture"),
    STATUS(ERROR_STREAM_CAPTURE_ISOLATION, "captured work depends on work outside the capture"),
    STATUS(ERROR_CAPTURED_EVENT, "the event was recorded during capture"),
    STATUS(ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture"),
});
#undef STATUS

CUresult look_up(CUresult code, const char* Status::* field, const char** text) {
  const auto* found = std::ranges::find(kStatuses, code, &Status::code);
  *text = found == kStatuses.end() ? nullptr : found->*field;
  return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult cuGetErrorName(CUresult code, const char** text) {
  return look_up(code, &Status::name, text);
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  return look_up(code, &Status::description, text);
}
