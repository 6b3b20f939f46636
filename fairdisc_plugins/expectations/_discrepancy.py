"""The discrepancy gate."""

from typing import Any, ClassVar

from great_expectations.compatibility import pydantic
from great_expectations.core.suite_parameters import is_suite_parameter

from fairdisc_plugins.expectations._base import Details, Field, Names, Number, checked_json
from fairdisc_plugins.expectations._details import discrepancy_details
from fairdisc_plugins.expectations._grouped import GroupsExpectation
from fairdisc_plugins.expectations._parameter import Parameter
from fairdisc_plugins.latent import Continuous, Criterion, LatentClassModel, Missing
from fairdisc_plugins.measures import Assignment, Distance, Verdict, group_discrepancy
from fairdisc_plugins.tables import Table


class ExpectMaxGroupDiscrepancyToBeBelow(GroupsExpectation):
    """Expect no two groups to differ too much, over latent classes or on any one indicator."""

    indicator_columns: Names | None = Field(
        None, description="The columns that classes are fitted on. A frozen model knows its own."
    )
    threshold: Number = Field(description="The largest discrepancy allowed.")
    model: str | Parameter | None = Field(
        None,
        description="A fitted LatentClassModel or its JSON, to score batches without refitting.",
    )
    n_components: pydantic.StrictInt | Criterion | Parameter | None = Field(
        None, description="A class count, or how to choose one; BIC over 2 to 10 if null."
    )
    continuous: Continuous | Parameter | None = Field(
        None, description="How many-valued numbers are modelled; in quantile bins if null."
    )
    missing: Missing | Parameter | None = Field(
        None, description="How missing indicator values are treated; as a level if null."
    )
    distance: Distance | Parameter = Field("cosine", description="How shares are compared.")
    assignment: Assignment | Parameter = Field(
        "hard", description="Whether a row goes to its likeliest class or is shared among them."
    )
    per_indicator: bool | Parameter = Field(
        True, description="Whether each indicator is also compared alone."
    )
    random_state: int | Parameter = Field(0, description="The seed of the starts.")

    sentence = "No two groups of {group_columns} may have a discrepancy above {threshold}."
    advice = (
        "The groups are made up of different kinds of row, so a model may serve them differently. "
        "Check how the data was sampled in the columns named. If the gap is not wanted, weight "
        "the rows with LatentClassReweighing or the fairdisc debias command, and gate with "
        "weight_column."
    )
    matrix_title = "Discrepancy over the latent classes, from 0 (alike) to 1 (nothing in common)"
    bar_charts: ClassVar = {
        "indicator_discrepancies": "Largest discrepancy on each column alone",
        "by_class_count": "Largest discrepancy with each number of latent classes tried",
    }

    @pydantic.validator("model", pre=True)
    def _freeze(cls, model: Any) -> Any:
        if model is None or is_suite_parameter(model):
            return model
        if isinstance(model, str):
            return checked_json(LatentClassModel, model)
        return (
            model if isinstance(model, LatentClassModel) else LatentClassModel.from_json(model)
        ).to_json()

    @pydantic.root_validator(skip_on_failure=True)
    def _check_indicators(cls, values: dict[str, Any]) -> dict[str, Any]:
        if not values["indicator_columns"] and values["model"] is None:
            raise ValueError("Give indicator_columns, or a fitted model.")
        return values

    def _judge(self, table: Table) -> tuple[Verdict, Details]:
        options = ["group_bins", "model", "n_components", "continuous", "missing", "distance"]
        options += ["assignment", "per_indicator", "random_state"]
        result = group_discrepancy(
            table,
            groups=self.group_columns,
            indicators=self.indicator_columns,
            **{name: getattr(self, name) for name in options},
        )
        return result.judge(self.threshold, self.significance), discrepancy_details(result)
