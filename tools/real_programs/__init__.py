"""Runs programs that others wrote for MXNet, on mxrt and on Apache's 1.9.1 wheel.

Each file in jobs/ is one job. It defines two functions:

    prepare(folder)  runs once, on the wheel, and writes weights and inputs to the folder
    run(folder)      is timed on both sides, and returns a dict of NumPy arrays that must agree

and any of these constants, as literals:

    REQUIREMENTS   what pip installs
    UNMODIFIED     what pip installs with --no-deps, since it pins an old NumPy or MXNet
    NUMPY          the NumPy beside mxrt, if the package cannot work with "numpy>=2"
    NUMPY_ALIASES  the names, such as "float", that the package uses and NumPy has removed
    CHECKOUT       the option that gives the path of a checkout, which is then in $MXRT_CHECKOUT
"""
