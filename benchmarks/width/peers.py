"""What each piece of work stands beside. Each takes a `Data`, and returns the call to time."""

import json

import numpy as np
import pandas as pd


def groupby_all(data):
    return lambda: data.X.groupby(list(data.X.columns), observed=True).size()


def groupby_each(data):
    return lambda: [data.X.groupby(["group", x], observed=True).size() for x in data.features]


def groupby_outcomes(data):
    return lambda: data.frame.groupby(["group", "hired"]).size()


def groupby_moments(data):
    return lambda rows=data.outputs: rows.groupby("group")["pay"].agg(["mean", "var"])


def groupby_ranks(data):
    return lambda rows=data.outputs: rows.groupby("group")["score"].rank()


def groupby_days(data):
    return lambda rows=data.outputs: rows.groupby(["day", "group"])[["hired", "pay"]].mean()


def json_round_trip(data):
    return lambda text=data.baseline: json.dumps(json.loads(text))


def read_csv(data):
    return lambda path=data.csv: pd.read_csv(path)


def get_dummies(data):
    return lambda: pd.get_dummies(data.X, dtype=float).to_numpy()


def pdist(data):
    from scipy.spatial.distance import pdist

    return lambda shares=data.result.proportions: pdist(shares, "cosine")


def dython(data):
    from benchmarks.measures import dython_scan

    return lambda: dython_scan(data.X, "group")


def metric_frame(data):
    from benchmarks.measures import metric_frame

    return lambda: metric_frame(data.frame["hired"], data.frame["decided"], data.frame["group"])


def one_stepmix_start(data):
    from benchmarks.latent import stepmix
    from benchmarks.workloads import to_codes

    numbers = data.X.select_dtypes(float)
    binned = data.X.assign(**{x: pd.qcut(numbers[x], 5) for x in numbers})
    codes = to_codes(binned[data.features])
    return lambda: stepmix(codes, 4, "categorical", n_starts=1)


def boosted_cross_val(data):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import cross_val_score

    X, y = data.dummies.head(20_000), data.frame["group"].head(20_000)
    model = HistGradientBoostingClassifier(random_state=0)
    return lambda: cross_val_score(model, X, y, cv=3, scoring="roc_auc_ovr")


def truncated_svd(data):
    from sklearn.decomposition import TruncatedSVD

    return lambda X=data.dummies: [TruncatedSVD(2).fit_transform(x) for x in (X, X.iloc[:, 1:])]


def correlation_remover(data):
    from fairlearn.preprocessing import CorrelationRemover

    X = np.column_stack([pd.factorize(data.frame["group"])[0], data.dummies])
    return lambda: CorrelationRemover(sensitive_feature_ids=[0]).fit_transform(X)


def exponentiated_gradient(data):
    from fairlearn.reductions import DemographicParity, ExponentiatedGradient
    from sklearn.linear_model import LogisticRegression

    peer = ExponentiatedGradient(LogisticRegression(max_iter=1000), DemographicParity())
    return lambda X=data.dummies: peer.fit(X, data.y, sensitive_features=data.frame["group"])
