"""The docstrings of operators. The library explains their attributes, and this their inputs."""

import functools

from . import _core

# By the names of inputs. "name@part" is for the operators that have the part in their own name.
_INPUTS = {
    "data a input x": "The input.",
    "lhs data1": "The first operand.",
    "rhs data2 b": "The second operand.",
    "A B C": "A matrix, or a batch of them on the last two axes.",
    "weight": "The weights.",
    "weight@update": "The weights before the step.",
    "bias": "One number for each output channel. Leave it out with no_bias.",
    "gamma": "The factors, usually one for each channel.",
    "gamma@Leaky": "The slopes of prelu, one for each channel.",
    "beta@Norm": "The shifts, shaped like gamma.",
    "moving_mean moving_var moving_avg": "A running statistic, which training updates in place.",
    "label": "The targets.",
    "indices ind index_vector": "The positions, as whole numbers.",
    "index": "For each result, the position to take.",
    "index@mask": "Nonzero for each slice to keep.",
    "condition": "Nonzero where x is to be taken.",
    "x@where y": "Values to choose from.",
    "mask": "Nonzero where an element counts.",
    "mask@Deformable": "A factor for each tap at each output position.",
    "offset trans": "The shifts of the places that are read.",
    "like shape_like": "An array of which only the shape matters.",
    "length sequence_length valid_length": "The number of valid steps in each sample.",
    "data_lengths label_lengths": "The valid length of each sample, if that is switched on.",
    "old_tensor": "The array whose rows are replaced.",
    "new_tensor val mhs": "The values to write.",
    "rhs@fill_element": "The column to write in each row.",
    "grid": "The x and y to read for each output pixel, from -1 to 1: (batch, 2, height, width).",
    "loc": "Six numbers of an affine map for each sample.",
    "parameters": "All weights and biases, in one vector.",
    "state state_cell": "A first state.",
    "query queries": "The queries.",
    "key": "The keys.",
    "value": "The values.",
    "queries_keys_values keys_values": "Those projections, interleaved for each head.",
    "attention": "The weight that each query gives to each key.",
    "anchor anchors": "The anchor boxes.",
    "rois": "The regions, one in each row.",
    "cls_pred cls_prob": "The class scores of each anchor.",
    "loc_pred bbox_pred": "The predicted offsets of each anchor.",
    "im_info": "The height, width and scale of each image.",
    "samples": "Positive for each anchor that has an object.",
    "matches": "The index of the object that goes with each box.",
    "refs": "The boxes of the objects.",
    "means stds": "Four numbers by which the offsets are standardized.",
    "gt_masks": "The masks of the objects.",
    "cls_targets": "The class of each region.",
    "h": "The output position of each input feature.",
    "s": "The sign of each input feature.",
    "sample": "The values at which the density is taken.",
    "low high mu sigma lam alpha beta k p": "That parameter, with one value for each distribution.",
    "lda": "The background intensity of each mark.",
    "alpha@hawkes": "The branching ratio of each mark.",
    "beta@hawkes": "The rate at which each mark's excitation decays.",
    "lags": "The time between each event and the one before.",
    "marks": "The kind of each event.",
    "max_time": "The length of time for which each sample was observed.",
    "min_range min_data min_weight min_bias lhs_min rhs_min": "The low end of that input's range.",
    "max_range max_data max_weight max_bias lhs_max rhs_max": "The high end of that input's range.",
    "hist": "The count in each bin.",
    "hist_edges": "The edges of the bins.",
    "grad": "The gradient.",
    "mean var mom history n g delta d v z": "A state of the rule, which is updated in place.",
    "g@phase2": "The direction that the first phase has returned.",
    "r1 r2": "The norm of the weight (r1), or of the direction (r2).",
    "weight32": "A float32 copy of the weight, which is updated in place.",
    "lrs wds": "The learning rate (lrs) or weight decay (wds) of each weight.",
    "weights_sum_sq grads_sum_sq": "The sum of squares of each weight, or of each gradient.",
}
_BY_INPUT = {name: text for names, text in _INPUTS.items() for name in names.split()}
_SPECIAL = [(*key.split("@"), text) for key, text in _BY_INPUT.items() if "@" in key]

_EXTRAS = {
    "out": "An array to write the result to.",
    "name": "The name of the node in a graph.",
    "attr": "Further attributes of that node, as a dict of strings.",
}

_SHAPES = {
    "FullyConnected": "data (batch, ...), weight (num_hidden, features) and bias (num_hidden,) "
    "give (batch, num_hidden).",
    "Convolution": "data (batch, channels, ...), weight (num_filter, channels / num_group, ...) "
    "and bias (num_filter,) give (batch, num_filter, ...). The weight ends in the kernel's sizes.",
    "Deconvolution": "data (batch, channels, ...) and weight (channels, num_filter / num_group, "
    "...) give (batch, num_filter, ...). The weight ends in the kernel's sizes.",
    "Embedding": "data (...) and weight (input_dim, output_dim) give (..., output_dim).",
    "batch_dot": "lhs (batch, n, k) and rhs (batch, k, m) give (batch, n, m).",
    "one_hot": "indices (...) give (..., depth).",
}

# For each, a call and what it gives, with `x = mx.nd.array([[1, 2, 3], [4, 5, 6]])`.
_EXAMPLES = {
    "FullyConnected": ("FullyConnected(x, x, num_hidden=2, no_bias=True)", [[14, 32], [32, 77]]),
    "Activation": ('Activation(x - 3, act_type="relu")', [[0, 0, 0], [1, 2, 3]]),
    "Reshape": ("reshape(x, shape=(-1, 2))", [[1, 2], [3, 4], [5, 6]]),
    "Concat": ("concat(x, x, dim=1)", [[1, 2, 3, 1, 2, 3], [4, 5, 6, 4, 5, 6]]),
    "transpose": ("transpose(x)", [[1, 4], [2, 5], [3, 6]]),
    "dot": ("dot(x, x, transpose_b=True)", [[14, 32], [32, 77]]),
    "sum": ("sum(x, axis=1)", [6, 15]),
    "mean": ("mean(x, axis=1, keepdims=True)", [[2], [5]]),
    "argmax": ("argmax(x, axis=1)", [2, 2]),
    "topk": ('topk(x, k=2, ret_typ="value")', [[3, 2], [6, 5]]),
    "clip": ("clip(x, 2, 5)", [[2, 2, 3], [4, 5, 5]]),
    "slice": ("slice(x, begin=(0, 1), end=(1, None))", [[2, 3]]),
    "slice_axis": ("slice_axis(x, axis=1, begin=0, end=2)", [[1, 2], [4, 5]]),
    "take": ("take(x, mx.nd.array([2, 0]), axis=1)", [[3, 1], [6, 4]]),
    "pick": ("pick(x, mx.nd.array([2, 0]), axis=1)", [3, 4]),
    "one_hot": ("one_hot(x[0], depth=4)", [[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]),
    "where": ("where(x > 2, x, -x)", [[-1, -2, 3], [4, 5, 6]]),
    "broadcast_add": ("broadcast_add(x, mx.nd.array([[10], [20]]))", [[11, 12, 13], [24, 25, 26]]),
}


def attribute_entry(info: _core.AttributeInfo) -> str:
    """An attribute's line under "Args:"."""
    need = ", required" if info.default is None else ""
    return f"    {info.name} ({info.type}{need}): {info.doc}"


def _input_entries(operator: _core.Operator) -> list[str]:
    if operator.variadic:
        return ["    *data: The inputs."]
    texts = {name: text for name, part, text in _SPECIAL if part in operator.name}
    known = ((name, texts.get(name) or _BY_INPUT.get(name)) for name in operator.inputs)
    return [f"    {name}: {text}" for name, text in known if text]


@functools.cache
def docstring(name: str, extras: tuple[str, ...]) -> str:
    """`extras` names the parameters that follow the attributes."""
    operator = _core.find_operator(name)
    lines = [operator.doc, "", "Args:", *_input_entries(operator)]
    lines += map(attribute_entry, operator.attributes)
    lines += [f"    {extra}: {_EXTRAS[extra]}" for extra in extras]
    if name in _SHAPES:
        lines += ["", "Shapes:", f"    {_SHAPES[name]}"]
    if name in _EXAMPLES:
        call, result = _EXAMPLES[name]
        lines += ["", "Example:", "    >>> x = mx.nd.array([[1, 2, 3], [4, 5, 6]])"]
        lines += [f"    >>> mx.nd.{call}.asnumpy().astype(int).tolist()", f"    {result}"]
    return "\n".join(lines)
