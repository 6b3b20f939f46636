"""Reproduce the removal paper's Tables 2 to 10 and Figures 4 to 8, on Adult and COMPAS."""

from functools import partial

import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.papers import published
from benchmarks.papers.common import adult_by_sex, beside, compas_by_race, main, read
from fairdisc_plugins import find_proxies, prediction_gaps, rank_sensitive_attributes
from fairdisc_plugins.comparison import compare
from fairdisc_plugins.comparison._models import MODELS, fit_model
from fairdisc_plugins.datasets import load_adult
from fairdisc_plugins.measures import verify_with_svd
from fairdisc_plugins.plots import new_axes, styled

N_SPLITS = {"income": 3, "is_recid": 10}
"""By target. COMPAS is small, so its gaps vary much more between splits."""
ADULT_DATA_ROWS = 32_561
PAPERS_PROXIES = ["relationship", "marital-status", "hours-per-week"]
INCOME = {"target": "income", "favorable_label": ">50K"}
NO_REOFFENCE = {"target": "is_recid", "favorable_label": 0}
GAPS = ["dp_gap", "tpr_gap", "tnr_gap"]


def ranking_beside(data, task, paper):
    ranking = rank_sensitive_attributes(
        data[[*paper.index, task["target"]]], **task, min_level_rows=1
    )
    return beside(ranking[["stability", "influence", "alpha"]], paper)


def rankings(out):
    adult = load_adult().head(ADULT_DATA_ROWS)
    rich = adult["income"] == ">50K"
    paper = pd.concat({name: pd.Series(p) for name, p in published.TABLES_2_AND_3.items()})
    ours = pd.concat({name: rich.groupby(adult[name]).mean() for name in paper.index.levels[0]})
    rates = beside(ours, paper)
    out.table("tables-2-3", "Tables 2 and 3: the share with a high income", rates)
    apart = (rates["ours"] - rates["paper"]).abs() >= 0.01
    out.report("Rates 0.01 or more from the paper's", f"{list(rates.index[apart])} of {len(paper)}")

    sides = {
        name: rich.groupby(adult[name] != adult[name].mode()[0]).mean().to_numpy()
        for name in published.TABLES_4_AND_5.index
    }
    sides = pd.DataFrame(sides, ["commonest level", "the rest"]).T
    out.table("table-5-rates", "Table 5: the two sides' rates", sides)
    on_adult = ranking_beside(adult, INCOME, published.TABLES_4_AND_5)
    on_compas = ranking_beside(read("compas/compas.csv"), NO_REOFFENCE, published.TABLE_8)
    out.table("tables-4-5", "Tables 4 and 5: Adult", on_adult, 2)
    out.table("table-8", "Table 8: COMPAS", on_compas, 2)
    top = {
        (name, side): table[side, "alpha"].nlargest(3).index
        for name, table in [("Adult", on_adult), ("COMPAS", on_compas)]
        for side in ("ours", "paper")
    }
    out.table("table-9", "Table 9: the three highest", pd.DataFrame(top))


def figures(out):
    adult, _ = adult_by_sex()
    checked = verify_with_svd(adult, columns=["sex", "marital-status", "race"], **INCOME)
    out.table("figure-4", f"Figure 4: separation {checked.separation:.3f}", checked.changes)
    for column in checked.without:
        out.figure(f"figure-4-{column}", checked.plot(column=column))
    compas, _ = compas_by_race()
    checked = verify_with_svd(compas, columns=["c_charge_degree", "race", "sex"], **NO_REOFFENCE)
    out.table("svd-compas", f"On COMPAS: separation {checked.separation:.3f}", checked.changes)

    others = adult.drop(columns=["sex", "income"])
    codes = others.apply(lambda c: c if c.dtype.kind == "i" else pd.factorize(c, sort=True)[0])
    with styled():
        ax = new_axes(6.4, 5.4)
        ax.figure.colorbar(ax.imshow(codes.corr(), cmap="PuOr_r", vmin=-1, vmax=1), shrink=0.6)
        ax.set_xticks(range(codes.shape[1]), codes, rotation=45, ha="right")
        ax.set_yticks(range(codes.shape[1]), codes)
        ax.set_title("Pearson correlation of Adult's columns, labels coded in sorted order")
    out.figure("figure-5", ax.figure)
    pairs = codes.corr().stack().loc[lambda r: [a < b for a, b in r.index]]
    out.table("figure-5", "Figure 5: Pearson", pairs.sort_values(key=lambda r: -r.abs()).head(6))

    scan = partial(find_proxies, adult, sensitive="sex", target="income")
    default, pearson = scan(), scan(method="pearson")
    out.table("near-duplicates", "Near-duplicates by Cramér's V", default.near_duplicates)
    scores = pd.DataFrame({"pearson": pearson.scores, "default": default.scores})
    out.table("figure-6", "Figure 6", scores.sort_values("pearson", ascending=False))
    out.figure("figure-6", pearson.plot())


def by_group(out):
    """Tables 6 and 7, which are of one split."""
    adult, _ = adult_by_sex()
    train, test = train_test_split(adult, test_size=0.4, random_state=0)
    tables = {}
    for name, left_out in {"none": ["income"], "unawareness": ["income", "sex"]}.items():
        model = fit_model(MODELS["linear"], train.drop(columns=left_out), train["income"])
        scored = test.assign(p=model.predict(test.drop(columns=left_out)))
        gaps = prediction_gaps(scored, groups="sex", prediction="p", **INCOME)
        table = gaps.by_group[["accuracy", "selection_rate", "rows"]]
        table.loc["All"] = [gaps.accuracy, gaps.selection_rate, len(test)]
        tables[name] = table
    out.table("tables-6-7", "Tables 6 and 7", beside(pd.concat(tables), published.TABLES_6_AND_7))


def removal_steps(out, name, data, task, proxies):
    """Figures 7 and 8: the original, unawareness, then one proxy after another."""
    steps = {"original": ("none", []), "unaware": ("unawareness", [])}
    steps |= {f"- {last}": ("unawareness", proxies[: k + 1]) for k, last in enumerate(proxies)}
    rows = {
        step: compare(
            data,
            **task,
            methods=method,
            ignore=removed,
            models="linear",
            n_splits=N_SPLITS[task["target"]],
        ).summary.loc[method, "linear"]
        for step, (method, removed) in steps.items()
    }
    path = pd.DataFrame(rows).T[["accuracy", "dp_ratio", *GAPS]].astype(float)
    out.table(name, f"Removing {task['sensitive']}, then its proxies", path)
    with styled():
        figure = new_axes(7.5, 3).figure
        figure.clear()
        titles = {"accuracy": "Accuracy", "dp_ratio": "Ratio of selection rates"}
        for ax, (metric, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
            ax.plot(path[metric], "o-")
            ax.set_xticks(range(len(path)), path.index, rotation=25, ha="right")
            ax.set_title(title)
    out.figure(name, figure)
    return path


def table_10(out, name, data, task, path):
    methods = ["none", "capuchin", "capuchin_mf", "reweighing", "nsga2"]
    result = compare(
        data, **task, methods=methods, models="linear", n_splits=N_SPLITS[task["target"]]
    )
    ours = result.summary.xs("linear", level="model")[["accuracy", *GAPS]]
    ours.loc["paper_removal"] = path.iloc[-1]
    out.table(
        f"table-10-{name.lower()}", f"Table 10: {name}", beside(ours, published.TABLE_10.loc[name])
    )
    out.check("Every method ran", result.runs["error"].count(), result.runs["error"].isna().all())


def adult(out):
    data, task = adult_by_sex()
    path = removal_steps(out, "figure-7", data, task, PAPERS_PROXIES)
    table_10(out, "Adult", data, task, path)
    gap = path["dp_gap"].iloc[-1]
    out.check("The paper's removal leaves DP at most 0.11", f"{gap:.3f}", gap <= 0.11)


def compas(out):
    """The paper names no proxies here. These have |ρ| over 0.1, or are near-duplicates of one."""
    data, task = compas_by_race()
    binary = data.assign(race=data["race"] == task["privileged"])
    scan = find_proxies(
        binary, sensitive="race", target="is_recid", method="pearson", threshold=0.1
    )
    out.table("proxies-compas", "|ρ| with race", scan.scores)
    proxies = [name for proxy in scan.proxies for name in (proxy, *scan.near_duplicates_of(proxy))]
    table_10(out, "COMPAS", data, task, removal_steps(out, "figure-8", data, task, proxies))


PARTS = {
    "rankings": rankings,
    "figures": figures,
    "by-group": by_group,
    "adult": adult,
    "compas": compas,
}

if __name__ == "__main__":
    main(__doc__, PARTS)
