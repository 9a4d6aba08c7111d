import contextlib
import itertools

import pytest

from devassist.agent.briefing import found_sections
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from support.projects import lay_out


@pytest.fixture
def snapshot_of(tmp_path):
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def take(files):
            folder = tmp_path / f"project{next(numbers)}"
            folder.mkdir()
            found = scan(lay_out(folder, files), folder, (), (), print)
            return stack.enter_context(contextlib.closing(Snapshot(found)))

        yield take


@pytest.fixture
def sections(snapshot_of):
    """What a search of these files adds to the first message."""

    def find(files, about, room=20_000, suspects=None):
        return found_sections(snapshot_of(files), about, room, suspects)

    return find
