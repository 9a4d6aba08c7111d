"""Reads, and notebooks as cells, through the real tools."""

import json
import re

import nbformat
import pytest

from devassist import ToolError
from devassist.project import notebooks
from devassist.testing import temporary_sandbox
from devassist_builtin.tools.edit_file import edit_file
from devassist_builtin.tools.get_file_content import get_file_content
from devassist_builtin.tools.write_file import write_file

PLOT = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "QUJD" * 30_000}}


def code(name, source, *outputs):
    return {
        "cell_type": "code",
        "id": name,
        "execution_count": 1,
        "metadata": {"tags": [name]},
        "outputs": list(outputs),
        "source": source,
    }


def notebook(*cells, minor=5, indent=1):
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    body = {"cells": list(cells), "metadata": metadata, "nbformat": 4, "nbformat_minor": minor}
    return json.dumps(body, indent=indent).replace("<", "\\u003c") + "\n"


CELLS = [
    code("a", ["if a < 1:\n", "    draw(1)"], PLOT),
    code("b", "# %%\ndef f():\n    return 2\n"),
]
SALES = notebook(*CELLS)
CART = "import os\n\n\nclass Cart:\n    # In cents.\n    @property\n    def total(self):\n        return 1\n"
FILES = {
    "cart.py": CART,
    "cart.go": "package a\n\nfunc (c *Cart) Total() int {\n\treturn 1\n}\n\nfunc Other() {}\n",
    "near.txt": f"{'x' * 75}\n" * 202,
    "long.txt": f"{'x' * 75}\n" * 600,
    "wide.txt": f"a\n{'x' * 50_000}\nb\n",
    "sales.ipynb": SALES,
    "windows.ipynb": "\ufeff" + SALES.replace("\n", "\r\n"),
}


@pytest.fixture(scope="module")
def ctx():
    with temporary_sandbox(FILES, sandbox="none") as context:
        yield context


def read(ctx, path, **how):
    return get_file_content.function(ctx, path, **how)


def changed(stored, old, new):
    cells = notebooks.as_cells(stored)
    assert cells.count(old) == 1
    result = notebooks.from_cells("a.ipynb", cells.replace(old, new), stored)
    nbformat.validate(json.loads(result))
    return result


def test_a_symbol_is_read_with_its_comments_and_decorators(ctx):
    heading, *lines = read(ctx, "cart.py", symbol="total").split("\n")
    assert heading == "[lines 5-8 of 8]" and lines[0] == "   5     # In cents."
    assert read(ctx, "cart.go", symbol="Cart.Total()").startswith("[lines 3-5 of 7]\n   3 func")
    assert read(ctx, "sales.ipynb", symbol="f").endswith("   6 def f():\n   7     return 2")
    with pytest.raises(ToolError, match=r"It defines Cart\.total, Cart"):
        read(ctx, "cart.py", symbol="totals")


def test_a_read_runs_on_to_a_near_end_or_says_how_to_go_on(ctx):
    assert re.findall(r"(?m)^ *(\d+) x", read(ctx, "near.txt")) == [str(n) for n in range(1, 203)]
    seen, start = [], 1
    while start:
        page = read(ctx, "long.txt", start_line=start)
        assert len(page) < 20_000
        seen += re.findall(r"(?m)^ *(\d+) x", page)
        start = int(found[1]) if (found := re.search(r"start_line=(\d+)", page)) else 0
    assert seen == [str(n) for n in range(1, 601)]
    assert read(ctx, "wide.txt").endswith("48000 characters cut]\n   3 b")


def test_a_notebook_is_read_as_cells_and_keeps_its_bytes_through_an_edit(ctx):
    shown = read(ctx, "windows.ipynb")
    assert "   1 # %% [cell 1: code]\n   2 if a < 1:\n" in shown and "QUJD" not in shown
    edit_file.function(ctx, "windows.ipynb", "   3     draw(1)", '   3     draw("x")')
    edit_file.function(ctx, "windows.ipynb", '"name": "python3"', '"name": "other"')
    wanted = FILES["windows.ipynb"].replace("draw(1)", r"draw(\"x\")").replace("python3", "other")
    assert ctx.sandbox.sandbox.read_bytes("windows.ipynb") == wanted.encode()


def test_no_write_leaves_a_notebook_that_does_not_open(ctx):
    for content in ("{", '{"cells": 1}', SALES.replace('"outputs"', '"output"'), "print(1)\n"):
        with pytest.raises(ToolError):
            write_file.function(ctx, "sales.ipynb", content)
    with pytest.raises(ToolError, match="0 times"):
        edit_file.function(ctx, "sales.ipynb", "QUJD" * 30_000, "x")
    write_file.function(ctx, "sales.ipynb", read(ctx, "sales.ipynb"))
    assert ctx.sandbox.read_text("sales.ipynb") == SALES
    write_file.function(ctx, "new.ipynb", "# %% [markdown]\n# Title\n\n# %%\nx = 1\n")
    made = nbformat.reads(ctx.sandbox.read_text("new.ipynb"), 4)
    assert [(c.cell_type, c.source) for c in made.cells] == [
        ("markdown", "# Title"),
        ("code", "x = 1"),
    ]


@pytest.mark.parametrize("indent", [1, 2, "\t", None])
def test_a_cell_is_added_and_removed_and_the_others_stay(indent):
    stored = notebook(*CELLS, indent=indent)
    added = changed(stored, "draw(1)\n", "draw(1)\n\n# %% [markdown]\nNotes\n")
    first, new, last = json.loads(added)["cells"]
    assert [first, last] == CELLS and new["source"] == ["Notes"]
    assert added == notebook(first, new, last, indent=indent)
    assert changed(added, "# %% [cell 2: markdown]\nNotes\n", "") == stored


def test_a_cell_keeps_its_outputs_when_the_cells_are_counted_again():
    heading = "# %% [cell 1: code]\n"
    result = changed(
        SALES, f"{heading}if a < 1:", f"{heading}a = 0\n# %% [cell 2: code]\nif a < 2:"
    )
    new, first, last = json.loads(result)["cells"]
    assert (new["outputs"], first["outputs"], first["id"], last) == ([], [PLOT], "a", CELLS[1])


def test_a_notebook_from_before_ids_gets_none():
    assert '"id"' not in changed(notebook(minor=4), "", "x = 1\n")


def test_a_heading_inside_a_cell_is_no_heading():
    stored = notebook(code("a", ["# %% [cell 2: code]\r\n", "x = 1"]))
    assert changed(stored, "x = 1", "x = 2") == stored.replace("x = 1", "x = 2")


@pytest.mark.parametrize(
    "text", ["", "<<<<<<< HEAD\n{", "[]", '{"nbformat": 4}', '{"nbformat": 9}', "{}"]
)
def test_what_is_no_notebook_is_shown_as_it_is(text):
    assert notebooks.as_cells(text) == text
