import threading

import pytest

from genunet.imaging import threads


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 2)
    monkeypatch.setattr(threads, "_one_by_one", False)


def test_results_keep_the_keys_order():
    assert list(threads.side_by_side(str.upper, "cab").items()) == [(k, k.upper()) for k in "cab"]


def test_the_first_keys_error_is_raised_though_another_came_sooner():
    second_failed = threading.Event()

    def fail(key):
        if key == "first":
            assert second_failed.wait(30)
        second_failed.set()
        raise ValueError(key)

    with pytest.raises(ValueError, match="first"):
        threads.side_by_side(fail, ["first", "second"])


def test_one_by_one_starts_no_thread():
    threads.work_one_by_one()
    used = threads.side_by_side(lambda _: threading.get_ident(), range(4))
    assert set(used.values()) == {threading.get_ident()}
