#pragma once

#include <cblas.h>

// The OpenBLAS of the scipy-openblas32 wheel has a prefix on every symbol.
#ifdef MXRT_SCIPY_OPENBLAS
#define MXRT_BLAS(name) scipy_##name
#else
#define MXRT_BLAS(name) name
#endif
