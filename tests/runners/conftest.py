import pytest

from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from support.projects import lay_out


@pytest.fixture
def snapshot_of(tmp_path):
    made = []

    def take(files):
        root = lay_out(tmp_path / f"snapshot{len(made)}", files)
        made.append(Snapshot(scan(root, root, (), (), print)))
        return made[-1]

    yield take
    for snapshot in made:
        snapshot.close()
