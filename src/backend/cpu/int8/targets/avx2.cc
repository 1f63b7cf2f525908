// CMakeLists.txt names this file's instruction set.

#include "backend/cpu/int8/loops.h"

const mxrt::cpu::int8::Routines mxrt::cpu::int8::kAvx2 = kRoutines;
