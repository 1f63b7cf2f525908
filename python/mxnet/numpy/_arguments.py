"""What the functions of ``mx.np`` take, unless their module or their own docstring says otherwise.

Args:
    a, x, m, A, ar, arr, ary, array: The array.
    b: The second array.
    axis: The axis to work along. Where None is allowed, it stands for the flattened array.
    axis1, axis2: The two axes.
    dtype: The type of the result.
    ctx: The device of the result, by default the current one. It may be given as ``device``.
    out: An array to write the result to.
    order: Only "C", for rows first.
    keepdims: Keep each reduced axis, with size 1.
    shape: The sizes of the result.
    k, offset: Which diagonal: 0 is the main one, and positive ones are above it.
"""
