"""However a proxy is spelt, the scans score it or refuse it. Keys and free text still pass."""

import uuid

import numpy as np
import pandas as pd
import pytest

from fairdisc_plugins.errors import DataError
from fairdisc_plugins.files import Source, _large, open_data
from fairdisc_plugins.gates import (
    ExpectNoIndirectSensitiveAttributes,
    ExpectSensitiveLeakageToBeBelow,
    run_suite,
)
from fairdisc_plugins.tables import as_table

N_ROWS = 300
RNG = np.random.default_rng(0)
IS_MAN = RNG.random(N_ROWS) < 0.5
PAY = (RNG.normal(30_000, 4000, N_ROWS) + 40_000 * IS_MAN).astype(int).tolist()
CHANCE = RNG.integers(10**8, 10**9, N_ROWS).tolist()
AMOUNTS = (
    "{x:07d}|{x:08d}.50|+{x:07d}|{x} USD|{x}USD|USD{x}|{x} kg|{x}mm|{x} ms|{k}k|${x}k|{x:.4e}|"
    "{k} x 10^3|~{x}|<{x}|Rs{x}|Rs. {x}|R{x}.00|INR {x:,}|₽{x}|{x}円|{x}/yr|{x} dollars per year|"
    "${x} a year|pay={x}|approx. {x}|b'{x}'|'{x}|{x:_}|{x} - {x}9|{k} m2|{k}°C|({k}, -{k})|"
    "{x} days ago|{h}:{m:02d}:07|{h}h {m}m|{h} hours, {m} minutes|PT{h}H{m}M|{h}'{m}\""
)
DATES = (
    "%G-W%V-%u|%GW%V|%Y-%m|%d.%m.%y|%m-%d-%y|%B %dth, %Y|%A the %dth of %B %Y|%d. März %Y|%b %Y|"
    "%Y-%b-%d|%Y%m%dT%H%M%SZ|%Y年%m月%d日|%d %B %Y at %H:%M|%Y-%m-%d %H:%M:%S+01:00[Europe/Paris]|"
    "%a %b %d %Y %H:%M:%S GMT+0100 (CET)"
)
BORN = pd.Timestamp("1900-01-01") + pd.to_timedelta(np.array(PAY) * 40_000, unit="s")


def spelt(*forms, amounts=PAY):
    return [
        forms[j % len(forms)].format(x=x, k=x / 1000, h=x // 60, m=x % 60, j=j, r=CHANCE[j])
        for j, x in enumerate(amounts)
    ]


PROXIES = {
    **{form: spelt(form) for form in AMOUNTS.split("|")},
    **{form: [day.strftime(form) for day in BORN] for form in DATES.split("|")},
    "mixed": spelt("{x}", "{k}k", "${x:,}", "{x} SEK"),
    "half words": spelt("{x}", "see note {j}"),
    "a third": spelt("{x}.5", "K{j}", "ask {j} again"),
    "wide digits": [x.translate({48 + j: 0xFF10 + j for j in range(10)}) for x in spelt("{x}")],
    "salary": spelt("B{x}"),
}
KEYS = {
    **{
        form: spelt(form, amounts=RNG.permutation(PAY).tolist())
        for form in [
            "{j:07d}",
            "{j:03d}",
            "C{r}",
            "EMP-{j:05d}",
            "user_{j}",
            "user:{r}",
            "Patient {j}",
            "u{x}@example.com",
            "{r:x}",
            "{x} High Street",
            "INV-2024-{j:04d}",
            "2024/{x}",
            "{j}-45-{x}",
            "+44{r}",
            "07{r}",
            "({j}) 555-{x}",
            "https://example.com/{x}",
            "scan_{x}.png",
            "Paid {k} on time, and wrote to say {j} thanks",
        ]
    },
    "customer_id": spelt("{r:012d}"),
    "zip": [f"{x % 20_000:05d}" for x in CHANCE],
    "ticket": spelt("{r}", "{r}", "{j}", "PC {r}"),
    "uuid": [str(uuid.UUID(bytes=RNG.bytes(16))) for _ in PAY],
    "colour": [RNG.bytes(3).hex() for _ in PAY],
    "ip": [".".join(map(str, RNG.integers(100, 256, 4))) for _ in PAY],
    "sort": ["{:02d}-{:02d}-{:02d}".format(*RNG.integers(100, size=3)) for _ in PAY],
    "tax": [f"{x // 10}{'TRWAGMYFPDXBNJZSQVHLCKE'[x % 23]}" for x in CHANCE],
    "post": [f"{1000 + x % 9000} {chr(65 + x % 26)}{chr(65 + x % 23)}" for x in CHANCE],
    "diagnosis": [f"{chr(65 + x % 26)}{x % 97:02d}.{x % 10}" for x in CHANCE],
}
SEX = {"sex": np.where(IS_MAN, "m", "f"), "noise": RNG.normal(size=N_ROWS)}
SCANS = [
    ExpectNoIndirectSensitiveAttributes(sensitive_columns="sex", threshold=0.2),
    ExpectSensitiveLeakageToBeBelow(sensitive_columns="sex", threshold=0.7),
]


def named(columns):
    """Under names that say nothing, but for those that are one word."""
    return {x if x.isidentifier() else f"c{j}": v for j, (x, v) in enumerate(columns.items())}


def checks(data):
    return run_suite(data, SCANS).checks


def is_set_aside(table, name):
    try:
        [profile] = table.profiles([name])
    except DataError:
        return False
    return profile.kind == "category" and profile.is_identifier


@pytest.mark.parametrize("form", PROXIES)
def test_no_spelling_hides_a_proxy(form):
    frame = pd.DataFrame(SEX | named({form: PROXIES[form]}))
    assert not is_set_aside(as_table(frame), frame.columns[-1])
    assert [check.blocks for check in checks(frame)] == [True, True]


def test_keys_and_free_text_pass_with_a_note():
    for check in (found := checks(pd.DataFrame(SEX | named(KEYS)))):
        assert not check.blocks, check.reason
    assert "look like identifiers" in " ".join(found[0].notes)


@pytest.mark.parametrize("place", ["sqlite", "relation", "postgres", "small file", "large file"])
def test_every_source_sets_the_same_columns_aside(place, request, tmp_path, monkeypatch):
    # Some of the forms, as each column takes statements of its own.
    proxies = dict([*PROXIES.items()][::12] + [*PROXIES.items()][-4:])
    keys = {x: KEYS[x] for x in ("{j:03d}", "C{r}", "customer_id", "ticket", "ip", "sort")}
    frame = pd.DataFrame(named(proxies | keys))
    if place.endswith("file"):
        monkeypatch.setattr(_large, "MOST_ROWS", 10 if place == "large file" else N_ROWS)
        frame.to_csv(tmp_path / "a.csv", index=False)
        table = as_table(open_data(Source(str(tmp_path / "a.csv")))[0])
    else:
        table = as_table(request.getfixturevalue(place).open(frame))
    assert [x for x in frame if is_set_aside(table, x)] == list(frame)[len(proxies) :]


def test_padded_amounts_are_scored_as_their_numbers(store):
    [profile] = as_table(store.open(pd.DataFrame({"x": PROXIES["{x:07d}"]}))).profiles(["x"])
    assert profile.values.tolist() == sorted(set(PAY))
