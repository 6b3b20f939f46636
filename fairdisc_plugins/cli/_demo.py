"""`fairdisc demo`."""

import typer


def demo() -> None:
    """Run a Great Expectations checkpoint on the bundled Adult data."""
    import great_expectations as gx

    from fairdisc_plugins import expectations as fair
    from fairdisc_plugins.datasets import load_adult

    context = gx.get_context(mode="ephemeral")
    gates = [
        fair.ExpectMaxGroupDiscrepancyToBeBelow(
            group_columns="sex",
            indicator_columns=["age", "education", "occupation", "marital-status"],
            threshold=0.1,
        ),
        fair.ExpectNoIndirectSensitiveAttributes(
            sensitive_columns="sex", target_column="income", threshold=0.2
        ),
    ]
    suite = context.suites.add(gx.ExpectationSuite("fairness", gates))
    asset = context.data_sources.add_pandas("data").add_dataframe_asset("adult")
    batches = asset.add_batch_definition_whole_dataframe("all")
    definition = context.validation_definitions.add(
        gx.ValidationDefinition(name="adult", data=batches, suite=suite)
    )
    checkpoint = gx.Checkpoint(name="gate", validation_definitions=[definition])
    [run] = checkpoint.run(batch_parameters={"dataframe": load_adult()}).run_results.values()
    for result in run.results:
        typer.echo(result.result["details"]["reason"])
