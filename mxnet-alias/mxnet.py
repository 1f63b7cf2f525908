"""Python takes the package `mxnet` before this module, which it finds only if that is damaged."""

raise ImportError(
    "mxrt's files are missing. pip removes them along with Apache's mxnet, which had the same "
    "folder. To mend this, run `pip uninstall --yes mxrt`, and then install mxrt again."
)
