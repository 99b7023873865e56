"""Writes regions.jsonl, as cases.py does, and needs torchvision.

Run it as: python regions.py > regions.jsonl
"""

import numpy as np
from torchvision.ops import roi_align, roi_pool

from cases import case, normal, wide

x, images = normal(2, 5, 6, 2), np.array([1, 0, 1])
boxes = np.array([[0.5, 1, 4.25, 3.5], [-3, -2, 7.5, 2], [2, 2, 2, 2]], np.float32)
rois = wide(np.c_[images, boxes + 0.5])
for samples in [0, 2]:
    y = roi_align(wide(x).movedim(-1, 1), rois, (2, 3), sampling_ratio=samples, aligned=True)
    case("RoiPool", [x, boxes, images], y.movedim(1, -1), func="mean", samples=samples)

boxes = np.array([[0, 1, 5, 4], [-4, 2, 3, 9], [2, 2, 3, 3]], np.float32)
y = roi_pool(wide(x).movedim(-1, 1), wide(np.c_[images, boxes - [0, 0, 1, 1]]), (2, 3))
case("RoiPool", [x, boxes, images], y.movedim(1, -1), func="max", whole_pixels=True)
