"""The symbolic cells of mx.rnn."""

import numpy as np
from side_by_side import assert_agree

import mxnet as mx

EVALUATE = """
R = mx.rnn
def evaluate(outputs, arrays, **shapes):
    graph = mx.sym.Group(outputs)
    for name, shape in sorted(zip(graph.list_arguments(), graph.infer_shape(**shapes)[0])):
        arrays.setdefault(name, draw(*shape) / 2)
    return graph.bind(mx.cpu(), {name: arrays[name] for name in graph.list_arguments()}).forward()
def flat(items):
    return [y for x in items for y in flat(x)] if isinstance(items, (list, tuple)) else [items]
def stack(*cells):
    whole = R.SequentialRNNCell()
    for cell in cells: whole.add(cell)
    return whole
"""


def test_cells_compute_what_the_wheel_s_do(both):
    ours, theirs = both(f"""{EVALUATE}
image = (2, 3, 5, 5)
for i, (cell, shape) in enumerate([
    (R.RNNCell(4, "relu"), (2, 4)), (R.ZoneoutCell(R.GRUCell(4), 0.5, 0.5), (2, 4)),
    (stack(R.LSTMCell(4), R.DropoutCell(0.5), R.ResidualCell(R.GRUCell(4))), (2, 4)),
    (R.BidirectionalCell(R.LSTMCell(3, "l_"), R.GRUCell(2, "r_")), (2, 4)),
    (R.FusedRNNCell(3, 2, "gru", True, get_next_state=True), (2, 4)), (R.FusedRNNCell(3), (2, 4)),
    (R.ConvRNNCell(image, 2), image), (R.ConvLSTMCell(image, 2, i2h_stride=(2, 2)), image),
    (R.ConvGRUCell(image, 2, h2h_dilate=(2, 1)), image)]):
    for layout, merge in [("NTC", True), ("TNC", False)]:
        outputs, states = cell.unroll(3, mx.sym.var("x"), layout=layout, merge_outputs=merge)
        whole = list(shape); whole.insert(layout.find("T"), 3)
        arrays = {{}}
        for k, y in enumerate(evaluate(flat([outputs, states]), arrays, x=tuple(whole))):
            out[f"{{i}} {{layout}} {{k}} of {{len(states)}}"] = y
    out.update({{f"{{i}} {{name}}": a for name, a in cell.unpack_weights(arrays).items()}})
""")
    assert_agree(ours, theirs)


def test_a_checkpoint_of_a_fused_cell_serves_its_unfused_stack(tmp_path):
    fused, x = mx.rnn.FusedRNNCell(3, 2, bidirectional=True), mx.nd.random.normal(shape=(2, 5, 4))
    graph, stack = fused.unroll(5, mx.sym.var("x"))[0], fused.unfuse()
    weights = {"lstm_parameters": mx.nd.random.normal(shape=graph.infer_shape(x=x.shape)[0][1])}
    mx.rnn.save_rnn_checkpoint(fused, tmp_path / "m", 0, graph, weights, {})
    plain = mx.rnn.load_rnn_checkpoint(stack, tmp_path / "m", 0)[1]
    unrolled = stack.unroll(5, mx.sym.var("x"), merge_outputs=True)[0]
    np.testing.assert_allclose(
        unrolled.eval(x=x, **plain)[0], graph.eval(x=x, **weights)[0], atol=1e-5
    )
    again = mx.rnn.load_rnn_checkpoint(fused, tmp_path / "m", 0)[1]
    np.testing.assert_array_equal(again["lstm_parameters"], weights["lstm_parameters"])


def test_sentences_are_padded_to_their_bucket_and_labelled_with_the_next_word():
    sentences, table = mx.rnn.encode_sentences(["ab", "abc", "c", "abcab"], invalid_label=1)
    assert table == {"\n": 1, "a": 0, "b": 2, "c": 3}
    batches = mx.rnn.BucketSentenceIter(sentences, 1, [2, 4], invalid_label=1, layout="TN")
    found = [
        [b.bucket_key, *(x[0].asnumpy()[:, 0].tolist() for x in (b.data, b.label))] for b in batches
    ]
    assert sorted(found) == [
        [2, [0, 2], [2, 1]],
        [2, [3, 1], [1, 1]],
        [4, [0, 2, 3, 1], [2, 3, 1, 1]],
    ]
