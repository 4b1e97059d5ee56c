import pytest
from polars.testing import assert_frame_equal

import corrmine as cm


@pytest.mark.parametrize("part", [slice(2), slice(1, None), slice(None, None, -2), slice(0)])
def test_a_slice_is_a_result(part, found, houses, tmp_path):
    sliced = found[part]
    assert list(sliced) == list(found)[part]
    assert sliced.table.columns == found.table.columns
    assert sliced.table.rows() == found.table.rows()[part]
    assert sliced.validate(houses)["size"].to_list() == [s.size for s in sliced]
    sliced.save(tmp_path / "part.json")
    loaded = cm.load(tmp_path / "part.json")
    assert repr(loaded) == repr(sliced)
    assert_frame_equal(loaded.table, sliced.table)


def test_a_slice_prints_its_rows_and_says_once_that_it_is_a_part(found):
    text = repr(found[:2][1:])
    assert text.splitlines()[0] == repr(found).splitlines()[0]
    assert [f"  {s.description}\n" in text for s in found] == [False, True, False]
    assert text.count("the search found other subgroups too") == 1
    assert found[:] == found[:99] == found


def test_a_slice_does_not_speak_for_the_whole_search(found):
    assert "No subgroup in this part" in repr(found[:0])
    assert "No subgroup was found" not in repr(found[:0])


def test_a_slice_is_drawn_and_reported(found, tmp_path):
    assert len(found[1:].plot().axes[0].get_yticklabels()) == 2
    found[2:].to_html(tmp_path / "part.html")
    assert "a part of the result" in (tmp_path / "part.html").read_text("utf-8")
