"""Hints, hovers, the outline, definitions and formatting."""

import asyncio
import json
import subprocess

import pytest
from editor import Editor, offset_of, path_of
from lsprotocol import types
from models import LIBRARY, MODEL, USER, changed, marked
from pipe import PROGRAM, ROOT


async def test_hints_follow_their_nodes(editor: Editor) -> None:
    editor.write(MODEL)
    hints = await editor.hints()
    sequence = "[batch, time, 16]"
    assert [hint.label for hint in hints[:2]] == [sequence, sequence]
    assert hints[2].label.startswith(f"{sequence}, [")
    assert [hint.label for hint in hints[3:]] == [sequence, "[batch, 16]", "[batch, 3]", "[]"]
    assert {MODEL[offset_of(MODEL, hint.position)] for hint in hints} == {"\n"}
    line = hints[4].position.line
    shown = types.Range(types.Position(line, 0), types.Position(line + 1, 0))
    assert await editor.hints(shown) == [hints[4]]


async def test_a_block_has_the_shapes_of_its_open_users(editor: Editor) -> None:
    editor.write(marked(LIBRARY, '"lin‸ear"'), "library.json")
    await editor.faults()
    assert await editor.hints() == []
    editor.write(USER)
    editor.write(USER.replace("8", "6"), "narrow.json")
    async with asyncio.timeout(30):
        while not editor.hint_refreshes:
            await asyncio.sleep(0.002)
    editor.write(marked(LIBRARY, '"lin‸ear"'), "library.json")
    assert [hint.label for hint in await editor.hints()] == ["[batch, 8] | [batch, 6]"] * 2
    assert "a.fc: linear [batch, 6] -> [batch, 6]" in await editor.hover()


@pytest.mark.parametrize(
    ("place", "facts"),
    [
        # 16 * 3 + 3 parameters, and 2 * 32 * 16 * 3 operations.
        (
            '"lin‸ear", "out_features": 3',
            ["[batch, 16] -> [batch, 3]", "logits.weight [3, 16]", "51 parameters", "3,072 FLOPs"],
        ),
        ('"lin‸ear", "out_features": 3', ["linear(input) -> output", "`out_features`: integer"]),
        ('["log‸its", "y"]', ["logits: linear", "51 parameters"]),
        ('"op": "resi‸dual"', ["544 parameters", "residual(h) -> sum", r"Adds \*its\* input."]),
        ('"name": "f‸c"', ["stage.0.fc: linear", "stage.1.fc: linear", "272 parameters"]),
        ('"hidden‸_size"', ["`hidden_size`: integer", "required"]),
        ('"size": "$wi‸dth"', ["$width = 16"]),
        ('"ti‸me"', ["a named dimension, checked at 64"]),
        ('"ad‸am"', ["`lr`: number", "`betas`"]),
        ('"free‸ze"', ["do not learn"]),
    ],
)
async def test_hover(editor: Editor, place: str, facts: list[str]) -> None:
    editor.write(marked(MODEL, place))
    text = await editor.hover()
    assert [fact for fact in facts if fact not in text] == [], text


async def test_a_name_stays_text_in_a_hover(editor: Editor) -> None:
    editor.write(changed(MODEL, '"name": "rnn"', '"name": "‸\\n```\\n![a](b)"'))
    assert (await editor.hover()).startswith("````text\n")


async def test_outline(editor: Editor) -> None:
    editor.write(MODEL)
    items = {item.name: item for item in await editor.outline()}
    assert " ".join(items) == "width x y residual rnn stage mean_0 logits loss train"
    assert [item.name for item in items["residual"].children] == ["size", "fc", "sum"]
    assert items["logits"].detail == "linear [batch, 3]"
    assert editor.text_at(items["mean_0"].range) == '{"op": "mean", "dim": 1}'


@pytest.mark.parametrize(
    ("use", "definition"),
    [
        ('["log‸its", "y"]', '"name": "‸logits"'),
        ('["logits", "‸y"]', '"‸y": {'),
        ('["fc", "h‸"]', '["‸h"]'),
        ('"$si‸ze"', '"‸size": 4'),
        ('"si‸ze": "$width"', '"‸size": 4'),
        ('"size": "‸$width"', '"‸width": 16'),
        ('"op": "resi‸dual"', '"‸residual": {'),
        ('"loss": "lo‸ss"', '"name": "‸loss"'),
        ("stage.0.f‸c", '"name": "‸fc"'),
    ],
)
async def test_definition(editor: Editor, use: str, definition: str) -> None:
    editor.write(marked(MODEL, use))
    found = await editor.definition()
    assert found.uri == editor.uri
    assert offset_of(MODEL, found.range.start) == marked(MODEL, definition).index("‸")


@pytest.mark.parametrize(
    ("use", "name"),
    [('"op": "sk‸ip"', "skip"), ("libr‸ary", "skip"), ("si‸ze", "size"), ("f‸c.weight", "fc")],
)
async def test_definition_in_another_file(editor: Editor, use: str, name: str) -> None:
    (editor.folder / "library.json").write_text(LIBRARY)
    editor.write(marked(USER, use))
    found = await editor.definition()
    assert found.uri == editor.uri_of("library.json")
    assert editor.text_at(found.range, found.uri) == name


async def test_definition_in_the_standard_library(editor: Editor) -> None:
    example = (ROOT / "examples/resnet18/model.json").read_text()
    editor.write(marked(example, '"op": "res‸net"'))
    found = await editor.definition()
    assert path_of(found.uri).read_text() == (ROOT / "blocks/resnet.json").read_text()
    editor.write(path_of(found.uri).read_text(), found.uri)
    assert await editor.faults() == []
    assert "[batch, 64, 112, 112]" in [hint.label for hint in await editor.hints()]


async def test_references(editor: Editor) -> None:
    editor.write(marked(MODEL, '"wid‸th": 16'))
    assert [editor.text_at(found.range) for found in await editor.references()] == ["width"] * 3


async def test_formatting_is_that_of_fmt(editor: Editor) -> None:
    spread = json.dumps(json.loads(MODEL), indent=4)
    file = editor.folder / "saved.json"
    file.write_text(spread)
    subprocess.run([str(PROGRAM), "fmt", str(file)], check=True)
    editor.write(spread)
    assert await editor.formatted() == file.read_text() != spread
    editor.write(spread.replace("\n", "\r\n"))
    assert await editor.formatted() == file.read_text().replace("\n", "\r\n")
    editor.write(spread[:-1])
    assert await editor.formatted() == spread[:-1]
