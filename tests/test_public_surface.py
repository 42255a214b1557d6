from support.surface import pinned, surface


def test_nothing_public_is_lost_and_nothing_is_added_by_accident(tmp_path):
    found = surface(tmp_path)
    assert sorted(pinned() - found) == [], "Programs depend on these. Put them back."
    assert sorted(found - pinned()) == [], "If these are meant to be public, run `python -m support.surface`."
