#pragma once

// The C++ API. It needs C++20, and is all in headers over the C ABI.

#include "mxnet/array.h"
#include "mxnet/autograd.h"
#include "mxnet/invoke.h"
#include "mxnet/model.h"
#include "mxnet/operators.h"
#include "mxnet/version.h"
