import io
import json
import pickle
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from recsys import limits
from recsys.errors import UserError
from recsys.models.files import FORMAT, Origin, load_model, read_manifest
from recsys.models.hybrid.settings import MOST_RULES, HybridSettings
from recsys.models.ranking import recommend

quickly = settings(max_examples=40, derandomize=True, deadline=None)
models_under_test = pytest.mark.parametrize(
    "name", ["hybrid", *(pytest.param(name, marks=pytest.mark.slow) for name in ("deepfm", "ease", "dcdir"))]
)


@pytest.fixture(scope="module")
def content(fitted, file_of):
    return file_of(fitted("hybrid"))


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def with_manifest(content, **changes):
    members = members_of(content)
    return zipped(members | {"manifest.json": json.dumps(json.loads(members["manifest.json"]) | changes)})


def test_a_file_keeps_its_origin_and_notes(tmp_path, fitted, file_of):
    origin = Origin(seed=7, customers=600, generated=True)
    (tmp_path / "m.zip").write_bytes(file_of(fitted("deepfm"), origin))
    assert load_model(tmp_path / "m.zip")[1] == origin
    assert read_manifest(tmp_path / "m.zip").notes == fitted("deepfm").notes() != []


def test_a_file_that_was_zipped_again_loads(content):
    assert load_model(zipped(members_of(content), zipfile.ZIP_DEFLATED))[0].name == "hybrid"


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.9999])
def test_a_truncated_file_is_refused_by_name(content, share):
    with pytest.raises(UserError, match=r"cut\.zip is damaged"):
        load_model(content[: int(len(content) * share)], "cut.zip")


def test_foreign_files_are_refused(content):
    foreign = [
        b"a,b\n1,2\n",
        pickle.dumps({}),
        npy(np.ones(3)),
        zipped({"x.xml": "<x/>"}),
        zipped({"manifest.json": "[]"}),
    ]
    for file in [*foreign, with_manifest(content, kind="other"), zipped(members_of(content), zipfile.ZIP_BZIP2)]:
        with pytest.raises(UserError, match="not a Next Offer model file"):
            load_model(file)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"no file gone\.zip"):
        load_model(tmp_path / "gone.zip")


def test_a_newer_format_asks_for_an_upgrade(content):
    with pytest.raises(UserError, match=r"newer Next Offer.*Upgrade"):
        load_model(with_manifest(content, format=FORMAT + 1, origin="in a new form"))


@pytest.mark.parametrize(("member", "megabytes"), [("arrays/0.npy", 11), ("contents.json", 1)])
def test_an_oversized_file_is_refused_before_unpacking(content, monkeypatch, member, megabytes):
    monkeypatch.setattr(limits, "MODEL_SIZE", limits.Limit(10, "MB unpacked", ""))
    load_model(content)
    with pytest.raises(UserError, match="over the limit of 10 MB"):
        load_model(zipped(members_of(content) | {member: bytes(megabytes * 2**20)}, zipfile.ZIP_DEFLATED))


def test_an_array_that_claims_terabytes_is_refused(content):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**45,)})
    with pytest.raises(UserError, match="damaged"):
        load_model(zipped(members_of(content) | {"arrays/0.npy": header.getvalue()}))


def test_indices_that_would_crash_scipy_are_refused(fitted, file_of):
    ease, hybrid = (load_model(file_of(fitted(name)))[0] for name in ("ease", "hybrid"))
    ease.state.columns = np.full(len(ease.state.columns), np.nan)
    hybrid.state.baskets.neighbours.votes.indptr[1:] = 10**9
    hybrid.state.baskets.neighbours.votes.indptr[-1] = 0
    for model in (ease, hybrid):
        with pytest.raises(UserError, match="damaged"):
            load_model(file_of(model))


def test_the_rule_count_is_limited(content, file_of):
    with pytest.raises(UserError, match=f"most_rules.*{MOST_RULES}"):
        HybridSettings.of({"most_rules": MOST_RULES + 1})
    model = load_model(content)[0]
    model.state.baskets.rules.causes = sparse.csr_array((MOST_RULES + 1, len(model.product_ids)))
    with pytest.raises(UserError, match="limit of 20,000 rules"):
        load_model(file_of(model))


def test_loading_runs_no_code(content, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    for trap in (npy(np.array([Trap()], object)), pickle.dumps(Trap())):
        for file in (trap, zipped(members_of(content) | {"arrays/0.npy": trap})):
            with pytest.raises(UserError):
                load_model(file)
    assert not (tmp_path / "ran").exists()


@quickly
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_changes_nothing(demo, fitted, content, place, flip):
    changed, some = bytearray(content), demo.between(0, 20)
    changed[int(place * len(content))] ^= flip
    with suppress(UserError):
        assert recommend(load_model(bytes(changed))[0], some).equals(recommend(fitted("hybrid"), some))


def slots(value):
    """Every (container, key) in a JSON value, with long lists cut short."""
    keys = value if isinstance(value, dict) else range(min(len(value), 5)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


def assert_refused_or_usable(file, data):
    try:
        model, _ = load_model(file, try_on=data)
    except UserError:
        return
    assert np.isfinite(recommend(model, data).score).all()


@models_under_test
@quickly
@given(st.randoms(use_true_random=True), st.sampled_from([None, -1, 0, 3, 10**12, 0.5, "x", [], {}, [1], True]))
def test_edited_contents_end_in_a_result_or_a_refusal(name, demo, fitted, file_of, random, value):
    members = members_of(file_of(fitted(name)))
    contents = json.loads(members["contents.json"])
    container, key = random.choice(slots(contents))
    container[key] = value
    assert_refused_or_usable(zipped(members | {"contents.json": json.dumps(contents)}), demo.between(0, 20))


ARRAY_EDITS = [
    np.zeros_like,
    np.ravel,
    np.flip,
    lambda array: np.atleast_1d(array)[:-1],
    lambda array: array[None],
    lambda array: array.astype(str),
    lambda array: np.full(array.shape, np.nan),
    lambda array: np.full_like(array, -7),
    lambda array: np.full(array.shape, 10**9),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@models_under_test
@quickly
@given(st.randoms(use_true_random=True), st.sampled_from(ARRAY_EDITS))
def test_edited_arrays_end_in_a_result_or_a_refusal(name, demo, fitted, file_of, random, edit):
    members = members_of(file_of(fitted(name)))
    member = random.choice([member for member in members if member.endswith(".npy")])
    members[member] = npy(edit(np.load(io.BytesIO(members[member]))))
    assert_refused_or_usable(zipped(members), demo.between(0, 20))
