"""Reproduce the discrepancy paper on the census table, and its survey workflow on nonvoters."""

from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import best_time
from benchmarks.papers import published
from benchmarks.papers.common import beside, census, main, read
from fairdisc_plugins import (
    LatentClassModel,
    discrepancy_matrix,
    group_discrepancy,
    prediction_gaps,
)
from fairdisc_plugins.comparison import discrepancy_agreement, error_rate_agreement

N_CLASSES = 10
N_REPEATS = 10
FRACTIONS = [0.8, 0.9, 1.0]
SURVEY_QUESTIONS = "^Q(10|11|18)_"
MODELS = {
    "LR": partial(LogisticRegression, max_iter=1000),
    "MLP": partial(MLPClassifier, early_stopping=True),
}


@cache
def areas():
    """The indicators, and each area's band, quintile and deprivation decile."""
    shares, table = census()
    minority = table["me_pct_estimated"]
    edges = [0, 20, 40, 60, 80, np.inf]
    labels = {
        "band": pd.cut(minority, edges, right=False, labels=published.BANDS).astype(str),
        "quintile": pd.qcut(minority, 5, labels=False) + 1,
        "decile": table["imd_decile"],
    }
    return shares, pd.DataFrame(labels)


def deciles():
    labels = areas()[1]
    return pd.crosstab(labels["band"], labels["decile"])


def agreement(result):
    return discrepancy_agreement(result, reference=discrepancy_matrix(deciles()))


def discrepancy(model, groups="band", rows=slice(None)):
    shares, labels = areas()
    data = shares.join(labels[groups]).iloc[rows]
    return group_discrepancy(data, groups=groups, model=model, per_indicator=False)


def gaussian(n_components, **options):
    return LatentClassModel(n_components, continuous="gaussian", **options)


@cache
def ten_classes():
    return gaussian(N_CLASSES).fit(areas()[0])


def with_average(matrix):
    return matrix.assign(AVG=matrix.mean(axis=1))


def draw(fraction, seed):
    n_rows = len(areas()[0])
    return np.random.default_rng(seed).permutation(n_rows)[: round(fraction * n_rows)]


@cache
def false_positive_rates(model, fraction):
    """Repeats x groups, for bands and for quintiles. Positive is "not deprived", deciles 6-10."""
    shares, labels = areas()
    labels = labels.assign(y=labels["decile"] > 5)
    found = {"band": [], "quintile": []}
    for seed in range(N_REPEATS):
        train, test = train_test_split(draw(fraction, seed), test_size=0.2, random_state=seed)
        classifier = make_pipeline(StandardScaler(), MODELS[model](random_state=seed))
        classifier.fit(shares.iloc[train], labels["y"].iloc[train])
        scored = labels.iloc[test].assign(p=classifier.predict(shares.iloc[test]))
        for groups, rates in found.items():
            gaps = prediction_gaps(scored, groups=groups, target="y", prediction="p")
            rates.append(gaps.by_group["fpr"])
    return {groups: pd.DataFrame(rates) for groups, rates in found.items()}


def search(out):
    """The whole census experiment, with the paper's choice of the class count."""
    discrepancy(gaussian(2), rows=slice(0, None, 20))  # Compiling is not part of the time.

    def experiment():
        result = discrepancy(gaussian("elbow", component_range=(2, 30)))
        return result, agreement(result)

    seconds, (result, found) = best_time(experiment, repeat=1)
    out.figure("elbow", result.plot("class_count"))
    out.table("elbow", "Figure A.1: the search", result.model.selection_, 0)
    chosen = result.model.n_components_
    out.table("table-3-elbow", f"Table III at the elbow, {chosen} classes", result.matrix)
    out.table("agreement-elbow", "Its agreement with deprivation", found.overall)
    out.check("Search over 2 to 30 classes in a minute", f"{seconds:.0f} s", seconds <= 60)


def bands(out):
    sizes = beside(deciles().sum(axis=1), published.BAND_SIZES)
    shares = 100 * deciles().div(deciles().sum(axis=1), axis=0)
    out.table("band-sizes", "Table B.2: areas in each band", sizes)
    out.table("table-b2", "Table B.2: % by decile", beside(shares, published.TABLE_B2), 1)
    result = discrepancy(ten_classes())
    for name, ours, paper in [
        ("census", result.matrix, published.TABLE_III_CENSUS),
        ("deprivation", discrepancy_matrix(deciles()), published.TABLE_III_DEPRIVATION),
    ]:
        both = beside(with_average(ours), with_average(paper))
        out.table(f"table-3-{name}", f"Table III: {name}", both)
    found = agreement(result)
    printed = discrepancy_agreement(
        published.TABLE_III_CENSUS, reference=published.TABLE_III_DEPRIVATION
    )
    out.table("table-b1", "Table B.1", beside(found.by_row, published.TABLE_B1))
    out.table("agreement", "Agreement with deprivation", beside(found.overall, printed.overall))
    out.figure("census-heatmap", result.plot("heatmap"))
    out.figure("census-map", result.plot("map"))

    indicators = areas()[0]
    mixture = GaussianMixture(N_CLASSES, covariance_type="diag", random_state=0).fit(indicators)
    rival = discrepancy(mixture)
    out.table("table-3-mixture", "Table III with GaussianMixture", with_average(rival.matrix))
    out.table("agreement-mixture", "Its agreement with deprivation", agreement(rival).overall)
    out.table("table-b1-mixture", "Its Table B.1", agreement(rival).by_row)
    out.report("Log-likelihood, ours", f"{ten_classes().log_likelihood_:,.0f}")
    out.report("Log-likelihood, GaussianMixture", f"{mixture.score_samples(indicators).sum():,.0f}")

    rates = false_positive_rates("LR", 1.0)["band"].mean()
    out.table("table-4", "Table IV: false positive rate", beside(rates, published.TABLE_IV_FPR))
    print(error_rate_agreement(result, rates=rates))
    pearson = found.overall["flattened"]["pearson"]
    out.check("Pearson with deprivation of 0.96 or more", f"{pearson:.3f}", pearson >= 0.96)
    others = (discrepancy(gaussian(N_CLASSES, random_state=seed)) for seed in range(1, N_REPEATS))
    by_seed = (agreement(other).overall["flattened"]["pearson"] for other in others)
    out.report("With the other seeds", ", ".join(f"{value:.4f}" for value in by_seed))
    falls = rates.is_monotonic_decreasing and abs(rates.iloc[0] - 0.12) <= 0.02
    measured = ", ".join(f"{rate:.3f}" for rate in rates)
    out.check("FPR falls from about 0.12 to 0", measured, falls and rates.iloc[-1] < 0.005)


def clusterers(out):
    """The paper does not state its encoding, so k-means gets raw and standardised shares."""
    shares = areas()[0]
    rows = {}
    for count in [4, 6, 8, N_CLASSES, 15]:
        k_means = partial(KMeans, count, n_init=10, random_state=0)
        mixture = partial(GaussianMixture, count, covariance_type="diag", random_state=0)
        models = {
            "latent classes": gaussian(count),
            "latent classes, quintile bins": LatentClassModel(count),
            "GaussianMixture": mixture().fit(shares),
            "k-means": k_means().fit(shares),
            "k-means, standardised": k_means(),
        }
        rows[count] = {
            name: agreement(discrepancy(model)).overall["flattened"]["pearson"]
            for name, model in models.items()
        }
    out.table("k-means", "Pearson with deprivation, by class count", pd.DataFrame(rows))


def samples(out, fraction):
    """Table V. Each repeat draws its own sample and fits its own classes."""
    matrices = [
        discrepancy(gaussian(N_CLASSES, random_state=seed), "quintile", draw(fraction, seed)).matrix
        for seed in range(N_REPEATS)
    ]
    mean = sum(matrices) / N_REPEATS
    title = f"Table V: a {fraction:.0%} sample, beside the paper's full one"
    out.table(f"table-5-{fraction * 100:.0f}", title, beside(mean, published.TABLE_V_FULL_SAMPLE))
    out.report(
        "Largest deviation over the repeats", f"{np.std(matrices, axis=0, ddof=1).max():.3f}"
    )


def errors(out, model):
    rates = {f: false_positive_rates(model, f)["quintile"] for f in FRACTIONS}
    table = {
        "ours": pd.DataFrame({f: found.mean() for f, found in rates.items()}),
        "sd": pd.DataFrame({f: found.std() for f, found in rates.items()}),
        "paper": published.TABLE_VI[model],
    }
    out.table(f"table-6-{model.lower()}", f"Table VI: {model}", pd.concat(table, axis=1))
    by_band = false_positive_rates(model, 1.0)["band"].mean()
    out.report("By band", ", ".join(f"{rate:.3f}" for rate in by_band))
    print(error_rate_agreement(discrepancy(ten_classes(), "quintile"), rates=rates[1.0].mean()))


def survey(out):
    """Three questions, each option coded as chosen or not, and the elbow over 2 to 10 classes."""
    people = read("surveys/nonvoters.csv.gz")
    answers = people.filter(regex=SURVEY_QUESTIONS) == 1
    data = answers.join(people[["race", "gender", "weight"]])
    measure = partial(group_discrepancy, data, indicators=list(answers), per_indicator=False)
    result = measure(groups="race", weights="weight", n_components="elbow")
    count = result.model.n_components_
    out.table("survey", f"Nonvoters by race, {count} classes", with_average(result.matrix))
    out.table("survey-pairs", "Each pair", result.pairs)
    out.figure("survey-elbow", result.plot("class_count"))
    out.figure("survey-map", result.plot("map"))
    crossed = measure(groups=["race", "gender"], weights="weight", model=result.model)
    out.table("survey-crossed", "By race and gender", crossed.pairs.head(3))
    out.figure("survey-crossed-map", crossed.plot("map"))
    out.table("survey-counts", "Largest discrepancy by class count", result.by_class_count)
    out.report("Without weights", f"{measure(groups='race', n_components=count).max:.3f}")


PARTS = {
    "search": search,
    "bands": bands,
    "clusterers": clusterers,
    **{f"sample-{f * 100:.0f}": partial(samples, fraction=f) for f in FRACTIONS},
    **{model.lower(): partial(errors, model=model) for model in MODELS},
    "survey": survey,
}

if __name__ == "__main__":
    main(__doc__, PARTS)
