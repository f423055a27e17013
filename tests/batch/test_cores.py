import itertools
import os
import signal
from pathlib import Path, PureWindowsPath

from hypothesis import given, settings
from hypothesis import strategies as st

from underprint import UnderprintError
from underprint.batch import folder_for_each
from underprint.batch.cores import on_every_core


def test_items_are_drawn_only_as_they_are_needed():
    numbers = itertools.count()
    outcomes = on_every_core(abs, numbers, 2)
    assert list(itertools.islice(outcomes, 50)) == [(number, number) for number in range(50)]
    outcomes.close()
    assert next(numbers) < 80


def test_an_item_that_kills_its_worker_fails_alone():
    harmless, fatal = signal.SIGCHLD, signal.SIGKILL
    outcomes = list(on_every_core(signal.raise_signal, [harmless, fatal, -1], 2))
    assert [(item, type(outcome) is type(None)) for item, outcome in outcomes] == [
        (harmless, True),
        (fatal, False),
        (-1, False),
    ]
    assert "died" in str(outcomes[1][1]) and isinstance(outcomes[2][1], UnderprintError)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text("aA./\\: ~é", min_size=1, max_size=4) | st.sampled_from(["CON", "nul.x", "山" * 300]), unique=True)
)
def test_each_recipient_has_a_plain_folder_of_their_own(names):
    folders = folder_for_each(names, Path("out")).values()
    assert len({folder.name.casefold() for folder in folders}) == len(names)
    for folder in folders:
        assert folder.parent == Path("out") and not folder.name.startswith(".") and len(os.fsencode(folder.name)) < 256
        assert PureWindowsPath(folder.name).name == folder.name
        assert folder.name.partition(".")[0].lower() not in ("con", "nul")
