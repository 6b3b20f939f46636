"""The figures that the two papers print."""

# ruff: noqa: E501

import pandas as pd
from scipy.spatial.distance import squareform

BANDS = ["0-20%", "20-40%", "40-60%", "60-80%", "80-100%"]
QUINTILES = [1, 2, 3, 4, 5]


def _matrix(labels, *upper_triangle):
    return pd.DataFrame(squareform(upper_triangle), labels, labels)


# The discrepancy paper.
# fmt: off
TABLE_III_CENSUS = _matrix(BANDS, .4865, .6783, .8603, .9347, .1371, .3934, .5565, .1173, .2744, .0445)
TABLE_III_DEPRIVATION = _matrix(BANDS, .2001, .2896, .3877, .5064, .0313, .1123, .2203, .0314, .0963, .0283)
TABLE_IV_FPR = pd.Series([.1225, .0710, .0421, .0090, 0], BANDS)
TABLE_V_FULL_SAMPLE = _matrix(QUINTILES, .1429, .3542, .5675, .8120, .0966, .3115, .6853, .1043, .5541, .3971)
TABLE_VI = pd.DataFrame(
    {
        ("LR", 0.8): [.1285, .1180, .1259, .1232, .0603],
        ("LR", 0.9): [.1367, .1124, .1272, .1298, .0624],
        ("LR", 1.0): [.1383, .1127, .1277, .1231, .0623],
        ("MLP", 0.8): [.1159, .0872, .1000, .0948, .0469],
        ("MLP", 0.9): [.1464, .1234, .1341, .1327, .0637],
        ("MLP", 1.0): [.1384, .1067, .1173, .1046, .0533],
    },
    QUINTILES,
)
TABLE_B1 = pd.DataFrame(
    {"pearson": [.9802, .9769, .9949, .9829, .9830], "spearman": [1, 1, .9, 1, 1]}, BANDS
)
TABLE_B2 = pd.DataFrame(
    [
        [8.62, 7.83, 8.28, 9.14, 10.04, 10.49, 11.03, 11.32, 11.52, 11.75],
        [12.22, 18.93, 18.12, 14.81, 10.77, 8.05, 5.96, 4.04, 3.79, 3.31],
        [20.10, 23.19, 17.49, 13.02, 8.71, 6.18, 4.48, 3.58, 2.12, 1.14],
        [31.13, 22.67, 16.58, 12.35, 8.12, 4.91, 2.71, 1.18, 0.34, 0],
        [41.60, 26.40, 20.00, 7.20, 1.60, 2.40, 0.80, 0, 0, 0],
    ],
    BANDS,
    range(1, 11),
)
BAND_SIZES = pd.Series([26273, 3592, 1229, 591, 125], BANDS)

# The removal paper.
TABLES_2_AND_3 = {
    "sex": {"Male": .30, "Female": .10},
    "race": {"White": .25, "Black": .123, "Asian-Pac-Islander": .265, "Amer-Indian-Eskimo": .115, "Other": .09},
    "marital-status": {
        "Divorced": .10, "Married-AF-spouse": .43, "Married-civ-spouse": .44,
        "Married-spouse-absent": .08, "Never-married": .04, "Separated": .06, "Widowed": .08,
    },
    "occupation": {
        "Adm-clerical": .13, "Armed-Forces": .11, "Craft-repair": .22, "Exec-managerial": .48,
        "Farming-fishing": .11, "Handlers-cleaners": .06, "Machine-op-inspct": .12,
        "Other-service": .04, "Priv-house-serv": 0, "Prof-specialty": .34, "Protective-serv": .32,
        "Sales": .26, "Tech-support": .30, "Transport-moving": .20,
    },
    "relationship": {
        "Husband": .44, "Not-in-family": .10, "Other-relative": .03, "Own-child": .01,
        "Unmarried": .06, "Wife": .47,
    },
    "workclass": {
        "Federal-gov": .38, "Local-gov": .29, "Private": .21, "Self-emp-inc": .55,
        "Self-emp-not-inc": .28, "State-gov": .27,
    },
    "education": {
        "10th": .06, "11th": .05, "12th": .07, "1st-4th": .03, "5th-6th": .04, "7th-8th": .06,
        "9th": .05, "Assoc-acdm": .24, "Assoc-voc": .26, "Bachelors": .41, "Doctorate": .74,
        "HS-grad": .15, "Masters": .55, "Prof-school": .73, "Some-college": .19,
    },
}
TABLES_4_AND_5 = pd.DataFrame(
    {
        "stability": [180.95, 103.83, 79.17, 58.51, 36.48, 26.52, 17.18],
        "alpha": [196.68, 311.49, 131.95, 122.59, 267.52, 194.48, 23.09],
    },
    ["race", "sex", "workclass", "occupation", "marital-status", "relationship", "education"],
)
TABLES_6_AND_7 = pd.DataFrame(
    {
        "accuracy": [.851666, .925960, .814538, .851820, .925960, .814538],
        "selection_rate": [.196601, .074040, .258231, .194707, .076794, .254000],
    },
    pd.MultiIndex.from_product([["none", "unawareness"], ["All", "Female", "Male"]]),
)
TABLE_8 = pd.DataFrame(
    {
        "stability": [358.98, 261.60, 254.02, 90.80, 41.16, 37.09, 33.93],
        "alpha": [432.58, 350.78, 321.38, 96.24, 79.66, 68.88, 66.79],
    },
    ["c_charge_degree", "race", "sex", "age_cat", "priors_count", "score_text", "decile_score"],
)
TABLE_10 = pd.DataFrame(
    [
        [.20, .19, .08], [.10, .09, .01], [.09, .09, .01], [.17, .20, .04], [.11, .08, .01],
        [.32, .31, .26], [.22, .23, .19], [.14, .20, .18], [.30, .28, .22], [.22, .21, .17],
    ],
    pd.MultiIndex.from_product(
        [["Adult", "COMPAS"], ["none", "capuchin", "reweighing", "nsga2", "paper_removal"]]
    ),
    ["dp_gap", "tpr_gap", "tnr_gap"],
)
# fmt: on
