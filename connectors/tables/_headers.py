"""The headers that people give their columns.

Each list is in order of preference, and in the form that `column_key` gives.
"""

import re

IMAGE_FILE = (
    *("image", "imagename", "imagefile", "imagefilename", "imagepath", "filename", "file"),
    *("filepath", "path", "imageurl", "url", "img", "photo", "picture"),
)
IMAGE_ID = (
    *("imageid", "imgid", "item", "itemid", "task", "taskid", "sample", "sampleid", "subject"),
    *("subjectid", "unit", "unitid", "id", "question"),
)
IMAGE = (*IMAGE_FILE, *IMAGE_ID)
ANNOTATOR = (
    *("annotator", "annotatorname", "annotatorid", "worker", "workerid", "rater", "raterid"),
    *("coder", "coderid", "labeler", "labelerid", "labeller", "labellerid", "user", "username"),
    *("userid", "completedby", "judge", "reviewer", "performer", "participant", "author"),
    *("observer", "observerid", "readerid", "radiologist", "radid", "createdby"),
)
PLURAL = ("keywords", "labels", "tags", "classes", "categories", "choices", "answers")
KEYWORD = (
    *("keyword", "label", "tag", "class", "category", "choice", "answer"),
    *(*PLURAL, "annotation", "response", "rating", "classname", "term"),
)
GOLD = ("gold", "goldlabel", "truth", "groundtruth", "truelabel")
QUESTION = ("question", "questionid", "fromname")
METHOD = ("method", "annotationmethod")
SECONDS = (
    *("seconds", "secs", "leadtime", "duration", "durations", "durationseconds", "timetaken"),
    *("timespent", "times", "timeseconds", "worktimeinseconds", "time"),
)
CONFIDENCE = ("confidence", "score", "conf", "probability")

PROSE = re.compile(
    r"comment|feedback|note|remark|caption|descri|transcri|(\b|_)text(\b|_|area)", re.IGNORECASE
)
"""Found in the names of answers that people type."""
