#pragma once

/// The level of the MXNet API that this library implements: major * 10000 + minor * 100 + patch.
#define MXNET_VERSION 10901
