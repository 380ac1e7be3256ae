import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from napari_wbc.counting.arithmetic import exact_interval, label, rows, tally
from napari_wbc.counting.details import Conventions, Details, Interval
from napari_wbc.counting.differential import Differential


def counted(details=None, **counts):
    differential = Differential(details)
    for row, count in counts.items():
        for _ in range(count):
            differential.add_by_hand(None if row == "unsure" else row)
    return differential


def by_name(differential):
    result = tally(differential)
    return {row.name: row for row in (*result.rows, result.unsure, *result.beside)}


@pytest.mark.parametrize(
    ("count", "total", "percent"),
    [
        (0, 100, [0, 3.6]),
        (5, 100, [1.6, 11.3]),
        (10, 100, [4.9, 17.6]),
        (100, 200, [42.9, 57.1]),
        (100, 100, [96.4, 100]),
    ],
)
def test_intervals_are_the_published_ones(count, total, percent):
    assert [round(100 * limit, 1) for limit in exact_interval(count, total)] == percent


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 500), st.integers(1, 500))
def test_each_limit_leaves_a_tail_of_one_in_forty(count, others):
    low, high = exact_interval(count, count + others)
    assert binom.sf(count - 1, count + others, low) == pytest.approx(0.025)
    assert binom.cdf(count, count + others, high) == pytest.approx(0.025)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.dictionaries(st.sampled_from([*rows(Conventions()), "unsure"]), st.integers(0, 9)),
    st.booleans(),
)
def test_the_hundred_is_what_counts_towards_the_target(counts, as_lymphocyte):
    conventions = Conventions(smudge_as_lymphocyte=as_lymphocyte)
    differential = counted(Details(conventions=conventions), **counts)
    result = tally(differential)
    white = (*result.rows, result.unsure)
    assert result.total == differential.white_count == sum(row.count for row in white)
    assert result.total + sum(row.count for row in result.beside) == sum(counts.values())
    assert sum(row.share for row in white) == pytest.approx(1 if result.total else 0)


def test_nucleated_red_cells_and_smudges_are_counted_per_hundred_white_cells():
    row = by_name(counted(neutrophil=15, unsure=5, nrbc=30, smudge=2))
    assert (row["neutrophil"].share, row["unsure"].share) == (0.75, 0.25)
    assert (row["nrbc"].share, row["smudge"].share, row["nrbc"].interval) == (1.5, 0.1, None)


def test_a_laboratory_may_count_smudges_as_lymphocytes():
    details = Details(conventions=Conventions(smudge_as_lymphocyte=True))
    row = by_name(counted(details, lymphocyte=3, smudge=2))
    assert row["lymphocyte"].count == 5
    assert "smudge" not in row


@pytest.mark.parametrize(("includes_nrbc", "expected"), [(False, 6), (True, 4.8)])
def test_absolute_counts_are_corrected_where_the_analyser_counted_red_cells(
    includes_nrbc, expected
):
    details = Details(wbc_per_nl=10, wbc_includes_nrbc=includes_nrbc)
    row = by_name(counted(details, neutrophil=12, lymphocyte=8, nrbc=5))
    assert row["neutrophil"].absolute == pytest.approx(expected)


def test_a_share_on_its_limit_is_not_flagged():
    row = by_name(counted(neutrophil=72, lymphocyte=17, monocyte=7, basophil=3, blast=1))
    flags = {name: each.flag for name, each in row.items() if each.flag}
    assert flags == {"lymphocyte": "low", "basophil": "high", "blast": "present"}


def test_a_row_is_not_low_while_unsure_cells_could_make_it_up():
    row = by_name(counted(neutrophil=40, lymphocyte=10, monocyte=45, unsure=5))
    assert [row[name].flag for name in ("neutrophil", "lymphocyte")] == ["", "low"]


def test_an_empty_count_has_no_flag_interval_or_absolute_count():
    row = by_name(counted(Details(wbc_per_nl=5, wbc_includes_nrbc=True)))
    assert {(r.flag, r.interval, r.absolute) for r in row.values()} == {("", None, None)}


def test_an_own_row_keeps_its_cells_when_the_laboratory_drops_it():
    differential = counted(Details(conventions=Conventions(("hairy",))), hairy=2, monocyte=2)
    differential.edit(conventions=Conventions())
    assert (by_name(differential)["hairy"].share, label("hairy")) == (0.5, "hairy")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Conventions(("Blast",)), "already a row"),
        (lambda: Conventions(("unsure",)), "already a row"),
        (lambda: Conventions(("Plasma cells", "plasma cell")), "already a row"),
        (lambda: Conventions((" ",)), "needs a name"),
        (lambda: Interval("monocyte", 12, 4), "Monocytes is 12–4"),
        (lambda: Details(target=0), "at least one"),
        (lambda: Details(wbc_per_nl=7500), "must be in 10⁹/L"),
        (lambda: Details(wbc_per_nl=float("nan")), "must be in 10⁹/L"),
    ],
)
def test_what_would_spoil_the_arithmetic_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
