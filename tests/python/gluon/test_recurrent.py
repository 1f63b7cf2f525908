import numpy as np
import pytest
from side_by_side import assert_agree

import mxnet as mx
from mxnet import gluon

COMPARE = """
R, C = gluon.rnn, gluon.contrib.rnn
def compare(title, block, run):
    block.initialize(); run()
    parameters = sorted(block._collect_params_with_prefix().items())
    for path, p in parameters: p.set_data(draw(*p.shape) / 2)
    with mx.autograd.record(train_mode=False):
        y, states = run()
    y.backward(draw(*y.shape))
    out[title] = y
    out.update({f"{title} state {i}": state for i, state in enumerate(states)})
    for path, p in parameters: out[f"{title} {path} {p.name}"] = p.grad()
"""


def test_cells_have_the_names_values_and_gradients_of_the_wheel_s(both):
    ours, theirs = both(f"""{COMPARE}
def stack(whole, *cells):
    for cell in cells: whole.add(cell)
    return whole
lengths = mx.nd.array([2, 3])
for i, (cell, shape) in enumerate([
    (R.RNNCell(4, "relu"), (4,)), (R.LSTMCell(3, activation="softsign"), (4,)),
    (R.ZoneoutCell(R.GRUCell(4), 0.5, 0.5), (4,)), (C.LSTMPCell(5, 2), (4,)),
    (stack(R.HybridSequentialRNNCell(), R.LSTMCell(4), R.DropoutCell(0.5),
           R.ResidualCell(R.GRUCell(4))), (4,)),
    (stack(R.SequentialRNNCell(), R.BidirectionalCell(R.LSTMCell(3), R.GRUCell(2))), (4,)),
    (C.VariationalDropoutCell(R.GRUCell(3), 0.5, 0, 0.5), (4,)),
    (C.Conv1DRNNCell((2, 6), 3, 3, 3), (2, 6)),
    (C.Conv2DLSTMCell((2, 5, 4), 3, 2, 3, 1), (2, 5, 4)),
    (C.Conv3DGRUCell((2, 3, 3, 3), 2, 1, 3, h2h_dilate=2), (2, 3, 3, 3))]):
    x, z = draw(2, 3, *shape), draw(3, 2, *shape)
    compare(f"{{i}}", cell, lambda: cell.unroll(3, x, merge_outputs=True))
    if len(shape) == 1:
        compare(f"{{i}} short", cell, lambda: cell.unroll(3, z, None, "TNC", True, lengths))
cell, state = R.LSTMCell(3, input_size=4), [draw(2, 3), draw(2, 3)]
x = draw(2, 3, 4)
compare("loop", cell, lambda: C.rnn_cell.dynamic_unroll(cell, x, state, 0, 0, "NTC", lengths))
""")
    assert_agree(ours, theirs)


def test_layers_have_the_names_values_and_gradients_of_the_wheel_s(both):
    ours, theirs = both(f"""{COMPARE}
for i, layer in enumerate([R.RNN(3, 2, "tanh"), R.GRU(3, 2, "NTC", bidirectional=True),
                           R.LSTM(3, 2, bidirectional=True), R.LSTM(3, layout="NTC")]):
    if i % 2: layer.hybridize()
    x, states = draw(4, 4, 5), [draw(*info["shape"]) for info in layer.state_info(4)]
    compare(f"{{i}}", layer, lambda: layer(x, states))
    out[f"{{i}} from zeros"] = layer.hybridize(False) or layer(x)
""")
    assert_agree(ours, theirs)


def test_a_layer_inside_a_hybridized_model_finds_its_input_size_and_agrees_with_its_cells():
    net, x = gluon.nn.HybridSequential(), mx.nd.random.normal(shape=(3, 2, 5))
    net.add(gluon.rnn.GRU(4, 2, dropout=0.5, bidirectional=True))
    net.initialize(mx.init.Normal(1))
    net.hybridize()
    fused = net(x)
    stepwise, _ = net[0]._unfuse().unroll(3, x, layout="TNC", merge_outputs=True)
    np.testing.assert_allclose(fused, stepwise, atol=1e-5)


@pytest.mark.parametrize("drop_states", [0, 0.5])
def test_variational_dropout_drops_the_same_outputs_at_every_step(drop_states):
    cell = gluon.contrib.rnn.VariationalDropoutCell(gluon.rnn.RNNCell(50), 0, drop_states, 0.5)
    cell.initialize(mx.init.One())
    with mx.autograd.train_mode():
        kept = cell.unroll(4, mx.nd.ones((2, 4, 3)), merge_outputs=True)[0].asnumpy() != 0
    assert (kept == kept[:, :1]).all()
    assert 0.2 < kept.mean() < 0.8


def test_zoneout_keeps_some_states_as_they_were():
    cell = gluon.rnn.ZoneoutCell(gluon.rnn.RNNCell(100, "relu"), zoneout_states=0.5)
    cell.initialize(mx.init.Zero())
    with mx.autograd.train_mode():
        _, (state,) = cell(mx.nd.ones((2, 3)), [mx.nd.full((2, 100), 7)])
    assert set(state.asnumpy().ravel()) == {0, 7}


def test_states_of_the_wrong_shape_are_explained():
    layer = gluon.rnn.GRU(3, input_size=2)
    layer.initialize()
    with pytest.raises(ValueError, match=r"\[\(1, 4, 3\)\], but got \[\(4, 3\)\]"):
        layer(mx.nd.ones((5, 4, 2)), mx.nd.ones((4, 3)))
