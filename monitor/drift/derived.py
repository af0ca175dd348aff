"""One score and one sentence for each embedding, text or list, from the scores of its parts."""

from dataclasses import dataclass, replace

from monitor.arrays import Floats
from monitor.drift.explain import percent, since
from monitor.drift.report import TRAINING, FeatureScore, Kind, WindowReport
from monitor.features.derived.model import Derived, Embedding, Text
from monitor.features.schema import Schema

# One fault shows in many parts. The earlier a part is here, the nearer it is to the cause.
_PARTS = (
    *("form", "script", "subspace", "norm", "length"),
    *("novelty", "new words", "topic", "item", "popularity"),
)
_MOST = 0.5  # of the largest change in any part, for an earlier part to explain it
_NOUNS = {"embedding": "vectors", "text": "texts", "list": "lists"}
_FORMS: dict[str, tuple[Kind, str]] = {
    "missing": ("missing", "are missing"),
    "empty": ("missing", "are empty"),
    "all zeros": ("flood", "are all zeros"),
    "garbled": ("categories", "are garbled, as by a wrong encoding"),
    "invalid": ("invalid", "are of the wrong type"),
    "wrong length": ("invalid", "have the wrong length"),
    "not finite": ("invalid", "hold NaN or something else that is no finite number"),
    "too long": ("invalid", "are over the limit on length"),
}


def by_column(report: WindowReport, schema: Schema) -> WindowReport:
    if not schema.derived:
        return report

    def folded(scores: tuple[FeatureScore, ...]) -> tuple[FeatureScore, ...]:
        rest, columns = {score.name: score for score in scores}, []
        for column in schema.derived:
            names = {part: name for part in _PARTS if (name := column.part(part)) in column.parts}
            if parts := {part: rest.pop(name) for part, name in names.items() if name in rest}:
                columns.append(_Column(column, parts, report).score())
        return *rest.values(), *columns

    segments = tuple(replace(own, features=folded(own.features)) for own in report.segments)
    return replace(report, features=folded(report.features), segments=segments)


@dataclass(frozen=True)
class _Column:
    column: Derived
    parts: dict[str, FeatureScore]
    report: WindowReport

    def score(self) -> FeatureScore:
        """The figures and the bins are those of the part that says most."""
        part = self._telling()
        score = self.parts[part]
        if score.skewed:
            score = self._explained(part)
        return replace(
            score,
            name=self.column.name,
            bins=(*(_label(part, own) for own in score.bins[:-2]), *score.bins[-2:]),
            missing_ratio=self.parts["form"].missing_ratio,
            invalid_ratio=self.parts[self.column.NUMERIC[0]].invalid_ratio,
        )

    def _telling(self) -> str:
        broken = [part for part, score in self.parts.items() if score.broken]
        skewed = [part for part, score in self.parts.items() if score.skewed]
        if not skewed:
            return self.column.MAIN
        moved = {part: _moved(self.parts[part]) for part in broken or skewed}
        return next(part for part in moved if moved[part] >= _MOST * max(moved.values()))

    def _explained(self, part: str) -> FeatureScore:
        score = self.parts[part]
        began = since(score.since_ms, self.report.timezone)
        beyond = max(score.above_range_ratio or 0, score.below_range_ratio or 0)
        # A value of the wrong form is missing or invalid in every other part.
        if part == "form" or abs(_rises(score)[-2:].sum()) >= _MOST * _moved(score):
            kind, finding = self._form(self.parts["form"])
        elif part in ("length", "popularity") or (
            part == "norm" and beyond < _MOST * _moved(score)
        ):
            unit = " in characters" * isinstance(self.column, Text)
            subject = "their items' popularity" if part == "popularity" else f"{part}{unit}"
            said = score.finding.removesuffix(began)
            cut = part == "length" and score.kind == "flood" and _rises(score)[-3] < 0
            kind, finding = (
                score.kind or "shape",
                f"by {subject}, {said}" + ", as if cut short" * bool(cut),
            )
        else:
            kind, finding = self._content(part, score)
        return replace(
            score,
            kind=kind,
            cause=kind if kind == "missing" or kind == "invalid" else "distribution",
            reason=f"it is unlike every known window: {finding}" if score.broken else finding,
            finding=finding + began * score.broken,
        )

    def _form(self, score: FeatureScore) -> tuple[Kind, str]:
        worst = 1 + int(abs(_rises(score)[1:]).argmax())
        kind, what = _FORMS[score.bins[worst]]
        if score.bins[worst] == "missing" and isinstance(self.column, Text):
            what = "are empty or missing"
        if score.bins[worst] == "wrong length" and isinstance(self.column, Embedding):
            what = f"do not have {self.column.dimensions:,} numbers"
        return kind if _rises(score)[worst] > 0 else "shape", self._contrast(score, worst, what)

    def _content(self, part: str, score: FeatureScore) -> tuple[Kind, str]:
        rises, nouns = _rises(score)[:-2], _NOUNS[self.column.KIND]
        risen, worst = int(rises.argmax()), int(score.terms[:-2].argmax())
        known = TRAINING if self.report.reference == TRAINING else "the baseline"
        if part == "norm":
            above, below = score.above_range_ratio or 0, score.below_range_ratio or 0
            side = "larger" if above > below else "smaller"
            what = f"{percent(max(above, below))} of vectors have a {side} norm than any in {known}"
            normalised = score.bins[int(score.expected.argmax())] == "1"
            return "scale", what + ", so they are no longer normalised" * normalised
        if part == "subspace":
            what = f"point in directions that {known} hardly used"
            return (
                "range",
                f"{percent(_shares(score)[1])} of vectors {what}, as from another encoder",
            )
        if part == "script":
            script = score.bins[risen]
            what = "have no letters" if script == "no letters" else f"are written in {script}"
            return "categories", self._contrast(score, risen, what)
        if part == "item":
            bin_ = risen if rises[risen] >= -rises[worst] else worst
            what = f"were not in {known}" if score.bins[bin_] == "unseen" else "are “{}”"
            return "categories", self._contrast(score, bin_, what.format(score.bins[bin_]), "items")
        if part == "topic" and score.bins[risen] != "no topic":
            what = f"are in {score.bins[worst]}"
            return "categories", f"the mix has changed: {self._contrast(score, worst, what)}"
        if part == "new words":
            cut = 1 + int(abs(rises.cumsum()[:-1]).argmax()) if len(rises) > 1 else 0
            now, usual = (percent(own[cut:-2].sum()) for own in (_shares(score), score.expected))
            return (
                "shape",
                f"{now} of texts are rich in words that {known} lacked, where {usual} is usual",
            )
        far = f"{percent(_shares(score)[-3])} of {nouns} are far from anything in {known}"
        return "shape", f"{far}, where {percent(score.expected[-3])} is usual{self._likely()}"

    def _likely(self) -> str:
        """The cause of a rise in novelty, where the other parts point to one."""
        if _rises(self.parts["topic"])[-3] > _MOST:
            return f", as from another {'language' if isinstance(self.column, Text) else 'encoder'}"
        words = self.parts.get("new words")
        if words and words.skewed and _rises(words)[:-2].cumsum().sum() < 0:
            return ", and more of their words are new"
        return ""

    def _contrast(self, score: FeatureScore, bin_: int, what: str, nouns: str = "") -> str:
        now = f"{percent(_shares(score)[bin_])} of {nouns or _NOUNS[self.column.KIND]} {what}"
        return f"{now}, {percent(score.expected[bin_])} in {self.report.reference}"


def _shares(score: FeatureScore) -> Floats:
    return score.counts / max(int(score.counts.sum()), 1)


def _rises(score: FeatureScore) -> Floats:
    return _shares(score) - score.expected


def _moved(score: FeatureScore) -> float:
    """The share of the rows that changed their bin, or left the baseline's range."""
    beyond = (score.above_range_ratio or 0) + (score.below_range_ratio or 0)
    return max(float(_rises(score).clip(0).sum()), beyond)


def _label(part: str, label: str) -> str:
    """A range of numbers means nothing without its part's name."""
    return f"{part} {label}" if part in ("norm", "length", "new words", "popularity") else label
