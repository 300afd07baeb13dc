"""The learned check on image keywords: those that do not suit their image, and those it lacks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from annograde.checks import Evidence
from annograde.core import LISTED_FROM, Finding, ItemError, Keyword, counted, keyword_text

from .arrays import Array, unit
from .classifier import Classifier, Opinion
from .knowledge import CLOSE_UP_COMPONENTS, MOST_EXAMPLES
from .looking import Asked, Means, Part, groups, in_turns
from .naming import FEWEST_EXAMPLES, Guesses, against_the_rest, swapped
from .notes import too_rare, unseen
from .odds import USUAL_SHARE, Examples, Odds
from .projection import Projection
from .reporting import despite
from .sample import FEWEST_OBJECTS
from .scene import FOLDS

_STAGE = "Examining keywords"
_CELLS_A_SIDE = 16
# People who choose a wrong keyword mostly choose a plausible one.
_SHARE_SIMILAR = 0.8
_RIDGES = (0.05, 0.3, 1.5)
_LIKELY_SCORE = 0.5
_MOST_KEYWORDS = 2000
_LEAST_SHARE_WITH_SEVERAL = 0.02

Answers = Mapping[str, frozenset[Keyword]]
"""What each annotator chose, for one question about one image."""


@dataclass(frozen=True, slots=True)
class Question:
    """What is learned about one question. `of_lacking` is None unless it takes several answers."""

    keywords: Sequence[Keyword]
    shorten: Projection
    classifier: Classifier
    of_given: Odds | None
    of_lacking: Odds | None

    @classmethod
    def learn(cls, features: Array, chosen: Sequence[set[Keyword]], numbers: Array) -> Question:
        common = Counter(k for some in chosen for k in sorted(some)).most_common(_MOST_KEYWORDS)
        keywords = sorted(keyword for keyword, _ in common)
        given = np.array([[keyword in some for keyword in keywords] for some in chosen])
        shorten = Projection.learn(features, CLOSE_UP_COMPONENTS)
        rows = unit(shorten(features))
        classifier, ridge = min(
            ((Classifier.learn(rows, given, numbers, ridge=ridge), ridge) for ridge in _RIDGES),
            key=lambda pair: float((pair[0].held_out_errors() ** 2).sum()),
        )
        classifier = classifier.without_doubts(ridge=ridge)
        of_given, of_lacking = [], []
        for row, own, group in zip(rows, given, numbers, strict=True):
            opinion, present = classifier(row[None], group), np.flatnonzero(own)
            _, wrong = swapped(opinion, own[None], _SHARE_SIMILAR, seed=group)
            of_given.append(_examples(opinion, present, wrong))
            forgettable = present if len(present) > 1 else None
            of_lacking.append(_examples(opinion, _likeliest_absent(opinion, own), forgettable))
        folds = (numbers % FOLDS).tolist()
        several = (given.sum(axis=1) > 1).mean() >= _LEAST_SHARE_WITH_SEVERAL
        return cls(
            keywords,
            shorten,
            classifier,
            Odds.learn(of_given, folds, [USUAL_SHARE]),
            Odds.learn(of_lacking, folds, [USUAL_SHARE]) if several else None,
        )

    def judge(
        self, features: Array, answers: Answers, group: int, rare: Counter[str | None]
    ) -> Iterator[Finding]:
        """Findings without their image. Keywords with too few examples are counted in `rare`."""
        opinion = self.classifier(unit(self.shorten(features)), group)
        enough = opinion.counts >= FEWEST_EXAMPLES
        known = {keyword: at for at, keyword in enumerate(self.keywords) if enough[at]}
        votes = Counter(keyword for chosen in answers.values() for keyword in chosen)

        def chance(odds: Odds, at: int) -> float:
            return float(odds(_examples(opinion, np.array([at])).rows, group % FOLDS)[0, 0])

        for annotator, chosen in answers.items():
            own = np.array([keyword in chosen for keyword in self.keywords])
            guess = Guesses.of(opinion.scores, enough & ~own)
            other = keyword_text(self.keywords[at]) if (at := int(guess.labels[0])) >= 0 else None
            rare.update(keyword_text(keyword) for keyword in chosen if keyword not in known)
            for keyword in sorted(chosen & known.keys()) if self.of_given and other else ():
                assert self.of_given
                needless = self.of_lacking and opinion.scores[0, at] < _LIKELY_SCORE
                instead = None if needless else other
                yield Finding(
                    "wrong_class",
                    despite(chance(self.of_given, known[keyword]), votes[keyword] - 1),
                    f"looks like {instead}" if instead else "does not seem to apply",
                    annotator=annotator,
                    label=keyword_text(keyword),
                    suggested_label=instead,
                    rough=bool(instead) and not guess.clear[0],
                )
            if self.of_lacking and other:
                allies = len(answers) - votes[self.keywords[at]] - 1
                lacks = despite(chance(self.of_lacking, at), allies)
                detail = f"seems to lack {other}"
                yield Finding("wrong_class", lacks, detail, None, None, annotator, None, other)


def _examples(opinion: Opinion, drawn: Array, decoys: Array | None = None) -> Examples:
    labels = drawn if decoys is None else np.r_[drawn, decoys]
    own, _, lead = against_the_rest([opinion.scores], np.zeros(len(labels), int), labels)
    columns = [own, lead, np.log1p(opinion.counts[labels])]
    return Examples(np.column_stack(columns), (np.arange(len(labels)) >= len(drawn)).astype(int))


def _likeliest_absent(opinion: Opinion, own: Array) -> Array:
    absent = np.flatnonzero(~own)
    return np.asarray(absent[np.argsort(-opinion.scores[0, absent])[:1]])


@dataclass(frozen=True, eq=False)
class LearnedKeywords:
    """A check. Free text is left out: there, two words may both be right."""

    means: Means

    def __call__(self, evidence: Evidence) -> Iterator[Finding | str]:
        questions, numbers = evidence.learned(self._learn), evidence.learned(groups)
        answers = _answers(evidence)
        for name in sorted(answers.keys() - questions.keys()):
            found = f"{counted(len(answers[name]), 'image')} could be read"
            yield (
                f"the keywords of '{name}' were not audited: learning needs two keywords and "
                f"{FEWEST_OBJECTS} different images; "
                f"{found if answers[name] else 'name their folder with --images'}"
            )
        positions = sorted({position for name in questions for position in answers.get(name, ())})
        failures: list[tuple[str, ItemError]] = []
        rare: Counter[str | None] = Counter()
        part = Part(_STAGE, 0, len(positions))
        for position, features in self._seen(evidence, positions, part, failures):
            group = numbers.of(evidence.measured[position])
            for name, question in questions.items():
                if given := answers.get(name, {}).get(position):
                    said = _once_each(list(question.judge(features, given, group, rare)))
                    yield from (replace(finding, image=position) for finding in said)
        yield from too_rare(rare, "keyword")
        yield from unseen(failures)

    def _seen(
        self,
        evidence: Evidence,
        positions: Sequence[int],
        part: Part,
        failures: list[tuple[str, ItemError]],
    ) -> Iterator[tuple[int, Array]]:
        asked = [Asked(evidence.measured[at], 0, [None], _CELLS_A_SIDE) for at in positions]
        for position, seen in zip(positions, self.means.look(asked, part), strict=True):
            if isinstance(seen, ItemError):
                failures.append((evidence.measured[position].record.name, seen))
            else:
                yield position, seen.close_ups.astype(np.float32)

    def _learn(self, evidence: Evidence) -> dict[str, Question]:
        numbers, questions = evidence.learned(groups), {}
        for name, answers in _answers(evidence).items():
            chosen = {position: _usual_choice(given) for position, given in answers.items()}
            group = {position: numbers.of(evidence.measured[position]) for position in chosen}
            order = in_turns({at: some or {None} for at, some in chosen.items()}, group)
            if len(set(group.values())) < FEWEST_OBJECTS or len(set().union(*chosen.values())) < 2:
                continue
            part = Part(_STAGE, 0, len(order))
            seen = dict(self._seen(evidence, order[:MOST_EXAMPLES], part, []))
            if len({group[position] for position in seen}) >= FEWEST_OBJECTS:
                questions[name] = Question.learn(
                    np.vstack(list(seen.values())),
                    [chosen[position] for position in seen],
                    np.array([group[position] for position in seen]),
                )
        return questions


def _answers(evidence: Evidence) -> dict[str, dict[int, Answers]]:
    """By question and image, for the images that can be read."""
    found: defaultdict[str, dict[int, dict[str, frozenset[Keyword]]]] = defaultdict(dict)
    for position, image in enumerate(evidence.measured):
        for work in image.record.annotations:
            for answer in (a for a in work.keyword_sets if a.method != "free"):
                by_image = found[answer.question]
                if image.digest:
                    by_image.setdefault(position, {})[work.annotator] = answer.keywords
    return {name: dict(by_image) for name, by_image in sorted(found.items())}


def _usual_choice(answers: Answers) -> set[Keyword]:
    """The keywords that most annotators chose, or else the first of the commonest."""
    votes = Counter(keyword for chosen in answers.values() for keyword in sorted(chosen))
    most = {keyword for keyword, count in votes.items() if 2 * count > len(answers)}
    return most or {keyword for keyword, _ in votes.most_common(1)}


def _once_each(findings: Sequence[Finding]) -> Iterator[Finding]:
    """A keyword that should replace another is not also said to be lacking."""
    replacing = {(f.annotator, f.suggested_label) for f in findings if f.label and f.flagged}
    for finding in findings:
        repeats = not finding.label and (finding.annotator, finding.suggested_label) in replacing
        if finding.confidence >= LISTED_FROM and not repeats:
            yield finding
