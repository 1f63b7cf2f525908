"""The commands of ``python -m mxnet``."""
