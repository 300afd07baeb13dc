"""Score a Label Studio project, push the results, and list the tasks to look at first.

export LABEL_STUDIO_API_KEY=...
python examples/label_studio.py http://localhost:8080/projects/3/data
"""

import sys

import annograde

result = annograde.score(sys.argv[1], push=True)
for image, region in result.worst(5):
    if region.flagged:
        print(f"{region.reason}, by {region.annotation.annotator}: {image.record.link}")
if result.pushed:
    print(*result.pushed.notes, sep="\n")
