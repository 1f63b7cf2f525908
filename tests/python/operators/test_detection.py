"""The detection operators beside those of the 1.9.1 wheel, on random boxes."""

from side_by_side import assert_agree

BOXES = """
nd, contrib = mx.nd, mx.nd.contrib
def whole(high, *shape): return nd.array(rng.randint(0, high, shape))
def boxes(*shape):
    low = rng.uniform(0, 0.6, (*shape, 2))
    return nd.array(np.concatenate([low, low + rng.uniform(0.1, 0.5, low.shape)], -1))
def keep(name, results):
    for i, y in enumerate(results if isinstance(results, list) else [results]):
        out[f"{name}{i}"] = y
"""


def test_the_same_boxes_are_matched_and_kept(both):
    source = """
rows = nd.concat(whole(3, 2, 40, 1), draw(2, 40, 1), boxes(2, 40), dim=2)
keep("nms", contrib.box_nms(rows, id_index=0, overlap_thresh=0.2))
keep("forced", contrib.box_nms(rows, 0.2, 0.3, 10, 2, 1, 0, 1, True))
keep("pairs", contrib.bipartite_matching(draw(2, 5, 7), True, 1, 2))
labels = nd.concat(whole(3, 3, 4, 1), boxes(3, 4), dim=2)
labels[1, 2:] = -1
for ratio in (-1, 3):
    inputs = boxes(1, 60), labels, draw(3, 4, 60)
    keep(f"target{ratio}", contrib.MultiBoxTarget(*inputs, 0.5, -2, ratio))
for best in (-1, 9):
    inputs = draw(2, 4, 50).softmax(axis=1), draw(2, 200), boxes(1, 50)
    keep(f"detection{best}", contrib.MultiBoxDetection(*inputs, threshold=0.3, nms_topk=best))
sizes = nd.array([[40, 48, 1], [35, 44, 2]])
for corners in (False, True):
    inputs = draw(2, 12, 5, 6).sigmoid(), draw(2, 24, 5, 6) / 3, sizes
    keep(f"proposal{corners}", contrib.MultiProposal(
        *inputs, 90, 30, 0.6, 4, (1, 2), feature_stride=8, output_score=True, iou_loss=corners))
"""
    assert_agree(*both(BOXES + source))


def test_regions_give_the_same_values_and_gradients(both):
    source = """
rois = nd.concat(whole(2, 9, 1), boxes(9) * 20 - 1, dim=1)
for name, pool in dict(
    largest=lambda x: nd.ROIPooling(x, rois, (3, 4), 0.5),
    adaptive=lambda x: contrib.ROIAlign(x, rois, (3, 4), 0.5),
    aligned=lambda x: contrib.ROIAlign(x, rois, (4, 2), 0.5, 2, True, True),
    sensitive=lambda x: contrib.PSROIPooling(x, rois, 0.5, 2, 5, 2),
    deformable=lambda x: contrib.DeformablePSROIPooling(
        x, rois, draw(9, 4, 2, 2), 0.5, 2, 2, 3, 2, 3, 0.2),
).items():
    x = draw(2, 8, 9, 11)
    x.attach_grad()
    with mx.autograd.record():
        y = pool(x)
    y.backward(draw(*y.shape))
    keep(name, [y, x.grad])
"""
    assert_agree(*both(BOXES + source))
