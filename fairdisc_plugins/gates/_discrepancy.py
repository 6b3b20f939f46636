"""The discrepancy gate."""

from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic.v1 import Field, StrictInt, validator

from fairdisc_plugins._utils.wording import short
from fairdisc_plugins.errors import DefinitionError
from fairdisc_plugins.gates._arguments import Names, Number, Parameter, digest, freeze, thaw
from fairdisc_plugins.gates._details import Bars, Details, heat_map, leading
from fairdisc_plugins.gates._gate import Topic
from fairdisc_plugins.gates._grouped import GroupsGate
from fairdisc_plugins.latent import Continuous, Criterion, LatentClasses, Missing
from fairdisc_plugins.measures import Assignment, DiscrepancyResult, Distance, group_discrepancy
from fairdisc_plugins.tables import Table
from fairdisc_plugins.verdicts import Verdict

_FIT_OPTIONS = ("n_components", "continuous", "missing", "random_state")
_CLASSES_DESCRIBED = 3

LATENT_CLASS = (
    "A latent class is a kind of row that the indicator columns suggest, such as young part-time "
    "workers. The classes are found without looking at the groups."
)


def _read_model(model: Any) -> LatentClasses:
    return LatentClasses.from_json(model.to_json() if hasattr(model, "to_json") else model)


class ExpectMaxGroupDiscrepancyToBeBelow(GroupsGate):
    """Expect no two groups to differ too much, over latent classes or on any one indicator."""

    indicator_columns: Names | None = Field(
        default=None,
        description="The columns that classes are fitted on. A frozen model knows its own.",
    )
    threshold: Number = Field(description="The largest discrepancy allowed.")
    model: str | Parameter | None = Field(
        default=None,
        description="A fitted LatentClassModel or its JSON, to score batches without refitting.",
    )
    n_components: StrictInt | Criterion | Parameter | None = Field(
        default=None, description="A class count, or how to choose one; BIC over 2 to 10 if null."
    )
    continuous: Continuous | Parameter | None = Field(
        default=None, description="How many-valued numbers are modelled; in quantile bins if null."
    )
    missing: Missing | Parameter | None = Field(
        default=None, description="How missing indicator values are treated; as a level if null."
    )
    distance: Distance | Parameter = Field(default="cosine", description="How shares are compared.")
    assignment: Assignment | Parameter = Field(
        default="hard",
        description="Whether a row goes to its likeliest class or is shared among them.",
    )
    per_indicator: bool | Parameter = Field(
        default=True, description="Whether each indicator is also compared alone."
    )
    random_state: int | Parameter = Field(default=0, description="The seed of the starts.")

    sentence = "No two groups of {group_columns} may have a discrepancy above {threshold}."
    advice = (
        "Find out whether the difference is real or comes from how the data was collected, and "
        "test any model on each group separately. To balance the data, run "
        "`fairdisc debias` with this suite, or use `LatentClassReweighing`."
    )
    scale = "0 is alike, 1 is no overlap"
    topics = (
        Topic(
            12,
            "Discrepancy",
            "Do the groups look alike in the other columns?",
            "The groups look different in the other columns",
            0.1,
            needs=("indicator_columns",),
        ),
    )
    glossary = LATENT_CLASS
    matrix_title = "Discrepancy over the latent classes"
    bar_charts: ClassVar = {
        "indicator_discrepancies": Bars("Largest discrepancy on each column alone", True),
        "by_class_count": Bars("Largest discrepancy with each number of classes", True, True),
    }

    @validator("model", pre=True)
    def _freeze(cls, model: Any) -> Any:
        return freeze(_read_model, model)

    def measure(self, table: Table) -> DiscrepancyResult:
        options = [*_FIT_OPTIONS, "distance", "assignment", "per_indicator"]
        return group_discrepancy(
            table,
            **self._group_arguments(),
            indicators=self.indicator_columns,
            model=self._frozen(),
            **{name: getattr(self, name) for name in options},
        )

    def details(self, result: DiscrepancyResult, verdict: Verdict) -> Details:
        pair = [verdict.findings[0][side] for side in ("group_a", "group_b")]
        places = list(result.groups.labels)
        shares = result.proportions.iloc[[places.index(group) for group in pair]]
        gaps = (shares.iloc[0] - shares.iloc[1]).abs().round(9).nlargest(_CLASSES_DESCRIBED)
        classes = result.fitted
        assert isinstance(classes, LatentClasses)
        return {
            "class_discrepancy": result.max,
            "n_classes": result.proportions.shape[1],
            "by_class_count": result.by_class_count.round(4).to_dict(),
            "indicator_discrepancies": leading(result.indicators),
            "matrix": heat_map(result.matrix, result.sizes),
            "worst_pair": list(map(short, pair)),
            "separating_classes": [
                {"class": k, "shares": [*shares[k].round(4)], "traits": classes.describe_class(k)}
                for k in gaps.index[gaps > 0]
            ],
            "notes": result.notes,
        }

    def needed_columns(self) -> list[str] | None:
        named, model = super().needed_columns(), self._frozen()
        return named and [*named, *(model.columns if model else [])]

    def stand_ins(self) -> dict[str, Any]:
        return {"model": digest("model", self.model)} if isinstance(self.model, str) else {}

    def _frozen(self) -> LatentClasses | None:
        return thaw(_read_model, self.model) if isinstance(self.model, str) else None

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if not self.indicator_columns and self.model is None:
            raise DefinitionError("Give indicator_columns, or a fitted model.")

    def _unused(self) -> Iterator[tuple[str, str]]:
        yield from super()._unused()
        if self.model is not None:
            yield from ((name, "beside a fitted model") for name in _FIT_OPTIONS)
