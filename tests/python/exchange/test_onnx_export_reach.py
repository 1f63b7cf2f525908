"""Exporting control flow, detectors, large models, old opsets, and sizes that no example had."""

import numpy as np
import onnx
import pytest
from onnx_support import assert_agree, in_runtime, normal, predict, seeded_parameters, session_for

import mxnet as mx
from mxnet import nd, sym
from mxnet.onnx._export import weights

x, w = sym.var("x"), sym.var("w")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def export(symbol, path, shapes, parameters=None, **options):
    mx.onnx.export_model(symbol, parameters or {}, shapes, onnx_file_path=path, **options)
    return session_for(path)


def test_foreach_becomes_a_scan_over_any_length(path):
    def step(row, total):
        total = sym.tanh(sym.dot(total, w) + row)
        return total.mean(0), total

    means, last = sym.contrib.foreach(step, x, x.sum(0))
    weight = normal(3, 3)
    run = export(sym.Group([means, last]), path, [("t", "n", 3)], {"w": nd.array(weight)})
    for data in normal(1, 1, 3), normal(6, 5, 3):
        total, rows = data.sum(0), []
        for row in data:
            total = np.tanh(total @ weight + row)
            rows.append(total.mean(0))
        assert_agree(run(x=data), [np.stack(rows), total])


@pytest.mark.parametrize(
    ("start", "doubled"), [(3, [6, 12, 0, 0]), (20, [0] * 4), (0.25, [0.5, 1, 2, 4])]
)
def test_while_loop_pads_to_its_most_iterations(start, doubled, path):
    steps, (last,) = sym.contrib.while_loop(
        lambda v: v.max() < 10, lambda v: (v * 2, [v * 2]), [x], 4
    )
    stacked, final = export(sym.Group([steps, last]), path, [("n",)])(x=np.float32([start] * 2))
    assert stacked.tolist() == [[value] * 2 for value in doubled]
    assert final.tolist() == [max(*doubled, start)] * 2


def test_cond_inside_a_loop_reads_what_is_outside_both(path):
    scale = x.abs().max()

    def step(value, states):
        return sym.contrib.cond(value > 0, lambda: value / scale, lambda: value * scale), states

    run = export(sym.Group([sym.contrib.foreach(step, x, [])[0], scale]), path, [("n",)])
    assert [y.tolist() for y in run(x=np.float32([2, -1, 4]))] == [[[0.5], [-4], [1]], [4]]


def test_an_operator_inside_a_body_is_named(path):
    symbol = sym.contrib.cond(x.sum() > 0, lambda: sym.gammaln(x, name="inner"), lambda: x + 1)
    with pytest.raises(mx.MXNetError, match=r"gammaln \('inner'\)"):
        export(symbol, path, [(3,)])
    assert not path.exists()


def detector():
    scores = sym.Convolution(x, kernel=(1, 1), num_filter=4).sigmoid()
    offsets = sym.Convolution(x, kernel=(1, 1), num_filter=8) * 0.2
    size = sym.concat(x.shape_array().slice(2, 4).astype("float32") * 8, sym.ones(1), dim=0)
    info = sym.broadcast_like(size.expand_dims(0), x, lhs_axes=(0,), rhs_axes=(0,))
    anchors = {"scales": (2, 4), "ratios": (1,), "feature_stride": 8, "rpn_min_size": 2}
    rois = sym.contrib.MultiProposal(
        scores, offsets, info, **anchors, rpn_pre_nms_top_n=60, rpn_post_nms_top_n=30
    )
    chances = sym.softmax(
        sym.Convolution(x, kernel=(1, 1), num_filter=3).reshape((0, 0, -1)), axis=1
    )
    shifts = sym.Convolution(x, kernel=(1, 1), num_filter=4).transpose((0, 2, 3, 1)).flatten()
    boxes = sym.contrib.MultiBoxPrior(x, sizes=(0.5,))
    found = sym.contrib.MultiBoxDetection(chances, shifts, boxes, threshold=0.4, nms_topk=20)
    pooled = [
        sym.contrib.ROIAlign(x, rois, (2, 3), 1 / 8),
        sym.ROIPooling(x, rois, (2, 3), 1 / 8),
        sym.contrib.PSROIPooling(x, rois, 1 / 8, output_dim=2, pooled_size=2),
    ]
    return sym.Group([rois, found, *pooled])


@pytest.mark.parametrize("opset", [13, 18])
def test_the_operators_of_detectors_take_dynamic_images(opset, path):
    symbol = detector()
    parameters = seeded_parameters(symbol, x=(1, 8, 6, 6))
    run = export(symbol, path, [("n", 8, "h", "w")], parameters, opset_version=opset)
    for data in normal(1, 8, 3, 4), normal(2, 8, 9, 7):
        assert_agree(run(x=data), predict(symbol, parameters, x=data))


@pytest.mark.parametrize("opset", range(13, 18))
def test_old_opsets_compute_the_same(opset, path):
    tokens = sym.BatchNorm(sym.Convolution(x, kernel=(3, 3), num_filter=4)).max(2)
    symbol = sym.LayerNorm(sym.contrib.attention(*[tokens.swapaxes(1, 2)] * 3, heads=2)).mean(1)
    parameters = seeded_parameters(symbol, x=(1, 3, 8, 8))
    run = export(symbol, path, [("n", 3, 8, "w")], parameters, opset_version=opset)
    assert onnx.load(path).opset_import[0].version == opset
    assert_agree(run(x=normal(3, 3, 8, 11)), predict(symbol, parameters, x=normal(3, 3, 8, 11)))


def test_what_an_old_opset_lacks_is_named(path):
    symbol = sym.contrib.ROIAlign(x, w, (2, 2), 1, aligned=True)
    with pytest.raises(mx.MXNetError, match=r"ROIAlign.*needs opset 16"):
        export(symbol, path, [(1, 1, 4, 4), (1, 5)], opset_version=13)


def test_weights_that_protobuf_cannot_hold_go_beside_the_model(path, monkeypatch):
    symbol = sym.FullyConnected(sym.FullyConnected(x, num_hidden=99, flatten=False), num_hidden=70)
    parameters, data = seeded_parameters(symbol, x=(1, 2, 30)), normal(1, 2, 30)
    monkeypatch.setattr(weights, "MOST_BYTES", 10_000)
    export(symbol, path, [data.shape], parameters)
    assert path.stat().st_size < 2000 < path.with_name("model.onnx.data").stat().st_size
    expected = predict(symbol, parameters, x=data)
    assert_agree(in_runtime(path, data), expected)
    assert_agree([mx.onnx.import_to_gluon(path)(nd.array(data)).asnumpy()], expected)


def test_a_bound_past_all_usual_sizes_still_cuts(path):
    run = export(sym.slice(x, (None,), (20_000,)), path, [("n",)])
    assert [run(x=normal(size))[0].shape for size in (1, 7, 30_001)] == [(1,), (7,), (20_000,)]


def test_an_operator_that_acts_otherwise_at_size_one_is_refused(path):
    with pytest.raises(
        mx.MXNetError, match=r"squeeze.*where a dynamic size is 1, as for \(1, 1, 3\)"
    ):
        export(x.squeeze(), path, [("n", 1, 3)])
    assert export(x.squeeze(1), path, [("n", 1, 3)])(x=normal(1, 1, 3))[0].shape == (1, 3)


def test_suppression_by_class_takes_any_number_of_boxes(path):
    symbol = sym.contrib.box_nms(sym.tile(x, (1, 100, 1)), 0.1, topk=400, id_index=0)
    run = export(symbol, path, [("n", "boxes", 6)])
    boxes = np.abs(normal(2, 50, 6))
    boxes[..., 0] = boxes[..., 0].round()
    for data in boxes, boxes[:1, :1]:
        assert_agree(run(x=data), predict(symbol, {}, x=data))
