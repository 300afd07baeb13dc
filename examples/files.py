"""Score an annotation file, compare thresholds, and write the better half for YOLO.

python examples/files.py ANNOTATIONS OUT_FOLDER
"""

import sys

import annograde

if __name__ == "__main__":
    source, out = sys.argv[1:]
    scores = annograde.score(source)
    print(scores.regions.nsmallest(5, "quality")[["image", "label", "quality", "reason"]])

    # An export from a result scores nothing again.
    for threshold in (0.5, 0.7, 0.9):
        trial = annograde.export(scores, format="yolo-seg", min_quality=threshold, dry_run=True)
        print(f"At {threshold}: {trial.summary()}")

    result = annograde.export(scores, format="yolo-seg", out=out, keep_top="50%")
    print(result.summary())
    print(result.by_label)
