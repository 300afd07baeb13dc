"""Score a FiftyOne dataset, list its regions worst first, and export all but the worst."""

from pathlib import Path

import fiftyone as fo
from fiftyone import ViewField
from skimage import data, io

import annograde

photograph = Path("coins.png").absolute()
io.imsave(photograph, data.coins())
width, height = 384, 303
boxes = {"tight": (305, 16, 60, 56), "also tight": (132, 28, 47, 46), "loose": (70, 160, 70, 75)}
coins = [
    fo.Detection(label="coin", bounding_box=[x / width, y / height, w / width, h / height], note=n)
    for n, (x, y, w, h) in boxes.items()
]
dataset = fo.Dataset()
dataset.add_sample(fo.Sample(photograph, ground_truth=fo.Detections(detections=coins)))

annograde.score(dataset, push=True)

worst_first = dataset.to_patches("ground_truth").sort_by("ground_truth.ag_quality")
for patch in worst_first:
    print(f"{patch.ground_truth.ag_quality:.2f} {patch.ground_truth.note}")

# Any view can be exported. The labels that it hides count as rejected.
lowest = dataset.min("ag_quality_min")
better = dataset.filter_labels("ground_truth", ViewField("ag_quality") > lowest)
print(annograde.export(better, format="coco", out="clean", drop="region").summary())
