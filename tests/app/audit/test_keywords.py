"""Image keywords of one annotator, audited with the real encoder."""

import pandas as pd

import annograde
from support.command import annograde_command
from support.shapes import CLASSES, shapes


def audited(folder, contents, keywords, **options):
    """`contents` are each image's classes, and `keywords` what it is said to hold."""
    for seed, labels in enumerate(contents):
        shapes(seed, labels)[0].save(folder / f"{seed}.png")
    rows = [(f"{seed}.png", CLASSES[k]) for seed, some in enumerate(keywords) for k in some]
    pd.DataFrame(rows, columns=["image", "keyword"]).to_csv(folder / "keywords.csv", index=False)
    return annograde.audit(folder / "keywords.csv", images=folder, **options)


def accused(result):
    rows = result.findings.query("flagged and kind == 'wrong_class'").fillna({"label": ""})
    return sorted(zip(rows.image, rows.label, rows.suggested_label.fillna(""), strict=True))


def test_a_wrong_single_keyword_is_found_on_a_cluster(tmp_path, cluster):
    keywords = [[seed % 3] for seed in range(48)]
    contents = [labels * 3 for labels in keywords]
    keywords[0] = [1]
    result = audited(tmp_path, contents, keywords, scheduler=cluster.address)
    assert accused(result) == [("0.png", "square", "disc")]

    done = annograde_command("audit", tmp_path / "keywords.csv", "--images", tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Read the keywords of 48 images.")


def test_among_several_keywords_a_wrong_one_and_a_lacking_one_are_found(tmp_path):
    contents = [
        [[0, 0, 0], [1, 1, 1], [2, 2, 2], [0, 1, 1], [1, 2, 2]][seed % 5] for seed in range(70)
    ]
    keywords = [sorted(set(labels)) for labels in contents]
    keywords[0], keywords[3] = [0, 2], [1]
    result = audited(tmp_path, contents, keywords)
    assert ("0.png", "triangle", "") in accused(result)
    _, lacking = result.findings.query("kind == 'wrong_class'").head(2).itertuples()
    assert (lacking.image, lacking.detail) == ("3.png", "seems to lack disc")


def test_too_few_images_accuse_nobody(tmp_path):
    result = audited(tmp_path, [[0], [1]] * 5, [[1], [1], *[[0], [1]] * 4], workers=0)
    assert accused(result) == []
    assert "were not audited" in " ".join(result.dataset.notes)
