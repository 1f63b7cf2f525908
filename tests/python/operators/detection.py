"""Boxes and regions. test_detection.py compares larger, random inputs with the 1.9.1 wheel."""

import numpy as np

from .case import DOUBLE, Case, Given, Refusal, real
from .resampling import read


def box_case(name, inputs, reference, order=1, **attributes):
    return Case(f"_contrib_{name}", inputs, reference, attributes, DOUBLE, order=order)


def stated(*outputs):
    return lambda *_: [np.array(output, float) for output in outputs]


ANCHORS = [[0, 0, 0.5, 0.5], [0.5, 0.5, 1, 1], [0, 0, 0.5, 0.75]]
# Class, score and corners. The third overlaps the first by 2 / 3.
ROWS = [[0, 0.5, 0, 0, 2, 2], [1, 0.25, 0, 0, 2, 2], [0, 0.75, 0, 0, 2, 3], [0, 0, 5, 5, 6, 6]]
NONE = [-1] * 6
IMAGES = real(2, 4, 4, 5)
REGIONS = Given([[1, 0.75, 0.5, 6.5, 5], [0, 2, 1, 9.5, 7]])
BINS = {"pooled_size": (2, 2), "spatial_scale": 0.5}
MAPS = {"spatial_scale": 0.5, "output_dim": 1, "pooled_size": 2, "group_size": 2}


def bin_means(image, y, x, mode="nearest"):
    """From a 4 by 4 grid of samples to 2 by 2 bins."""
    return read(image, y, x, mode).reshape(-1, 2, 2, 2, 2).mean((2, 4))


SHARES = (np.arange(4) + 0.5) / 4


def aligned(x, rois):
    def one(image, left, top, right, bottom):
        return bin_means(
            x[int(image)], (top + SHARES * (bottom - top))[:, None], left + SHARES * (right - left)
        )

    return np.stack([one(r[0], *(r[1:] / 2 - 0.5)) for r in rois])


def turned(x, rois):
    image, across, down, width, height, degrees = rois[0]
    places = ((SHARES - 0.5) * width + 1j * (SHARES[:, None] - 0.5) * height) * np.exp(
        -1j * np.radians(degrees)
    )
    return bin_means(x[int(image)], places.imag + down, places.real + across)[None]


def own_maps(pooled):
    """Of four channels, each bin keeps its own."""
    return np.einsum("rijij->rij", pooled.reshape(-1, 2, 2, 2, 2))[:, None]


def binned(image, rows, columns, summary):
    cells = [[summary(image[:, slice(*r), slice(*c)], (1, 2)) for c in columns] for r in rows]
    return np.transpose(cells, (2, 0, 1))[None]


def shifted(x, _, trans):
    """The region spans 0.5 to 3.5 across and 0.5 to 2.5 down. A bin is sampled at its start."""
    down, across = np.indices((2, 2))
    return own_maps(
        read(x[1], 0.5 + down + trans[0, 1] * 0.2, 0.5 + across * 1.5 + trans[0, 0] * 0.3)
    )


def mask_targets(rois, masks, *_):
    left, top, right, bottom = rois[0, 0]
    cut = bin_means(
        masks[0, 1:], (top + SHARES * (bottom - top))[:, None], left + SHARES * (right - left)
    )
    return [np.broadcast_to(part, (1, 1, 2, 2, 2)) for part in (cut, np.reshape([0, 1], (2, 1, 1)))]


def nms_gradient(weights, _):
    return np.array([0 * weights[0], weights[1], weights[0], 0 * weights[0]])


ONE_ANCHOR = {
    "scales": (2,),
    "ratios": (1,),
    "feature_stride": 4,
    "rpn_min_size": 1,
    "rpn_post_nms_top_n": 3,
    "threshold": 0.5,
}
# Three anchors in a row span -2 to 5, 2 to 9 and 6 to 13. The first is moved onto the second.
PROPOSED = [
    Given([[[[0, 0, 0]], [[0.25, 0.5, 0.75]]]]),
    Given([[[[0.5, 0, 0]], *[[[0, 0, 0]]] * 3]]),
    Given([[4, 12, 1]]),
]
PROPOSALS = [[0, 6, 0, 11, 3], [0, 2, 0, 9, 3], [0, 6, 0, 11, 3]]

CASES = [
    box_case(
        "box_iou",
        [Given([[0, 0, 2, 2]]), Given([[1, 1, 3, 3], [0, 0, 2, 1], [2, 2, 3, 3]])],
        stated([[1 / 7, 0.5, 0]]),
    ),
    box_case(
        "box_iou",
        [Given([[1, 1, 2, 2]]), Given([[2, 2, 2, 2]])],
        stated([[1 / 7]]),
        format="center",
    ),
    Case(
        "_contrib_box_nms",
        [Given(ROWS)],
        stated([ROWS[2], ROWS[1], NONE, NONE]),
        {"id_index": 0},
        DOUBLE,
        gradient=nms_gradient,
    ),
    box_case(
        "box_nms",
        [Given(ROWS)],
        stated([[0, 0.75, 1, 1.5, 2, 3], NONE, NONE, NONE]),
        out_format="center",
    ),
    box_case(
        "bipartite_matching",
        [Given([[0.5, 0.75], [0.25, 0.125], [0, 1]])],
        stated([0, -1, 1], [0, 2]),
        threshold=0.1,
    ),
    box_case(
        "box_encode",
        [
            Given([[1, 0]]),
            Given([[1, -1]]),
            Given([ANCHORS[:2]]),
            Given([[[9] * 4, [0, 0, 1, 0.5]]]),
            Given([0, 1, 0, 0]),
            Given([0.5, 1, 1, 1]),
        ],
        stated([[[1, -1, np.log(2), 0], [0] * 4]], [[[1] * 4, [0] * 4]]),
    ),
    box_case(
        "box_decode",
        [Given([[[1, -1, 0, 3]]]), Given([[[1, 1, 2, 2]]])],
        stated([[[1, -1 - np.e, 3, np.e - 1]]]),
        std0=0.5,
        clip=1,
    ),
    box_case(
        "MultiBoxPrior",
        [Given(np.ones((1, 1, 1, 2)))],
        stated(
            [
                [
                    [0.125, 0.25, 0.375, 0.75],
                    [0, 0.375, 0.5, 0.625],
                    [0.625, 0.25, 0.875, 0.75],
                    [0.5, 0.375, 1, 0.625],
                ]
            ]
        ),
        sizes=(0.5,),
        ratios=(1, 4),
    ),
    box_case(
        "MultiBoxTarget",
        [Given([ANCHORS]), Given([[[2, 0, 0, 0.5, 0.5], [-1] * 5]]), Given(np.zeros((1, 2, 3)))],
        stated(
            [[0] * 9 + [-1 / 6 / 0.1, 0, np.log(2 / 3) / 0.2]],
            [[1] * 4 + [0] * 4 + [1] * 4],
            [[3, 0, 3]],
        ),
    ),
    box_case(
        "MultiBoxDetection",
        [Given([[[0.5, 1, 0.25], [0.5, 0, 0.75]]]), Given(np.zeros((1, 12))), Given([ANCHORS])],
        stated([[[0, 0.75, *ANCHORS[2]], [-1, 0.5, *ANCHORS[0]], NONE]]),
    ),
    box_case("Proposal", PROPOSED, stated(PROPOSALS), **ONE_ANCHOR),
    box_case(
        "MultiProposal",
        PROPOSED,
        stated(PROPOSALS, [[0.75], [0.5], [0.75]]),
        output_score=True,
        **ONE_ANCHOR,
    ),
    box_case("ROIAlign", [IMAGES, REGIONS], aligned, 2, sample_ratio=2, aligned=True, **BINS),
    box_case(
        "ROIAlign",
        [IMAGES, REGIONS],
        lambda x, r: own_maps(aligned(x, r)),
        aligned=True,
        position_sensitive=True,
        **BINS,
    ),
    box_case(
        "RROIAlign",
        [IMAGES, Given([[1, 2, 1.5, 3, 2, 30]])],
        turned,
        pooled_size=(2, 2),
        spatial_scale=1,
        sampling_ratio=2,
    ),
    box_case(
        "PSROIPooling",
        [IMAGES, Given([[1, 2, 0, 7, 7]])],
        lambda x, _: own_maps(binned(x[1], [(0, 2), (2, 4)], [(1, 3), (2, 4)], np.mean)),
        **MAPS,
    ),
    box_case(
        "DeformablePSROIPooling",
        [IMAGES, Given([[1, 2, 2, 7, 5]]), real(1, 2, 2, 2, low=-1, high=1)],
        shifted,
        trans_std=0.1,
        **MAPS,
    ),
    Case(
        "ROIPooling",
        [IMAGES, Given([[1, 2, 0, 6, 6]])],
        lambda x, _: binned(x[1], [(0, 2), (2, 4)], [(1, 3), (2, 4)], np.max),
        BINS,
        DOUBLE,
        order=1,
    ),
    box_case(
        "mrcnn_mask_target",
        [Given([[[0.5, 0, 3, 2.5]]]), real(1, 2, 4, 4), Given([[1]]), Given([[1]])],
        mask_targets,
        0,
        num_rois=1,
        num_classes=2,
        mask_size=(2, 2),
    ),
]

REFUSALS = [
    Refusal("_contrib_box_iou", [(2, 5), (2, 4)], {}, "lhs has shape.*4 numbers for each box"),
    Refusal("_contrib_box_nms", [(2, 5)], {}, "coord_start=2.*within the 5 columns"),
    Refusal("_contrib_ROIAlign", [(1, 1, 2, 2), (1, 4)], BINS, "rois has shape.*needs 5 columns"),
    Refusal(
        "_contrib_PSROIPooling", [(1, 3, 2, 2), (1, 5)], MAPS, "output_dim=1 channels for each"
    ),
    Refusal("_contrib_Proposal", [(2, 2, 1, 1), (2, 4, 1, 1), (2, 3)], ONE_ANCHOR, "MultiProposal"),
]
