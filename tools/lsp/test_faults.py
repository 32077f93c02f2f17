"""Diagnostics and their fixes."""

import json
import os
import random
import subprocess

import pytest
from editor import Editor, position_after
from lsprotocol import types
from models import LIBRARY, MODEL, USER, changed
from pipe import PROGRAM, ROOT


async def test_faults_follow_edits(editor: Editor) -> None:
    editor.write(MODEL)
    assert await editor.faults() == []
    editor.write(changed(MODEL, '"lstm"', '"lsmt"'))
    [fault] = await editor.faults()
    assert (fault.code, editor.text_at(fault.range)) == ("unknown-op", '"lsmt"')
    assert fault.message == "there is no op or block `lsmt`\nhelp: did you mean `lstm`?"
    editor.close()
    await editor.faults(count=0)


async def test_faults_are_those_of_check(editor: Editor) -> None:
    text = changed(changed(MODEL, '"size": "$width"', '"size": 5'), '"dim"', '"dims"')
    editor.write(text)
    (editor.folder / "saved.json").write_text(text)
    command = [str(PROGRAM), "check", "--json", str(editor.folder / "saved.json")]
    checked = json.loads(subprocess.run(command, capture_output=True).stdout)["diagnostics"]
    faults = await editor.faults()
    assert len(faults) == 2
    assert [
        (fault.code, fault.message.split("\n")[0], fault.range.start.line + 1) for fault in faults
    ] == [(fault["code"], fault["message"], fault["line"]) for fault in checked]
    shapes = {
        editor.text_at(label.location.range): label.message
        for label in faults[0].related_information
    }
    assert shapes == {'"fc"': "[batch, time, 5]", '"h"': "[batch, time, 16]"}


async def test_no_fault_in_the_repositorys_models(editor: Editor) -> None:
    files = [*ROOT.glob("examples/*/model.json"), *ROOT.glob("blocks/*.json")]
    assert len(files) > 20
    for file in files:
        editor.write(file.read_text(), file.as_uri())
        assert await editor.faults() == [], file


@pytest.mark.parametrize(
    "half_written",
    [
        '{"op": "mean", "dim": 1, "kee},',
        '{"op": "mean", "kee"dim": 1},',
        '{"op": "mean", "kee""dim": 1},',
        '{"op": "mean", "dim": 1, "keepdim": },',
        '{"op": "mean", "dim": 1,',
        '{"op": "mean", "dim": [1},',
        '{"op": "mean", "dim": 1}',
        '{"op": "mean", "dim": 1}, // pool',
    ],
)
async def test_checking_goes_on_past_a_syntax_fault(editor: Editor, half_written: str) -> None:
    text = changed(MODEL, '{"op": "mean", "dim": 1},', half_written)
    editor.write(changed(text, '["logits", "y"]', '["logits", "label"]'))
    assert [fault.code for fault in await editor.faults()] == ["syntax", "unknown-name"]
    assert (await editor.hints())[-1].label == "[batch, 3]"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"lstm"', '"lsmt"'),
        ('"hidden_size"', '"hiden_size"'),
        ('["logits", "y"]', '["logit", "y"]'),
        ('"$size"', '"$szie"'),
        ('"adam"', '"adan"'),
        ('"int32"', '"int23"'),
        ('"out_features": 3', '"in_features": 16, "out_features": 3'),
        ('"out_features": 3', '"out_features": 3,'),
        ('"dim": 1},', '"dim": 1}'),
        ('"dim": 1},', '"dim": 1,'),
        ('"dim": 1', '"dim" 1'),
        ('"dim": 1', "dim: 1"),
        ('"mean"', "'mean'"),
        ('"mean"', "“mean”"),
        ("]}\n}", "]}\n"),
    ],
)
async def test_a_fix_undoes_the_mistake(editor: Editor, right: str, wrong: str) -> None:
    editor.write(changed(MODEL, right, wrong))
    [fault] = await editor.faults()
    [fix] = await editor.fixes(fault)
    assert json.loads(editor.applied(fix.edit)["model.json"]) == json.loads(MODEL)


async def test_a_fix_resizes_the_layer_upstream(editor: Editor) -> None:
    text = changed(MODEL, '"$size"', "12")
    editor.write(text)
    [fault] = await editor.faults()
    [fix] = await editor.fixes(fault)
    assert fix.title == 'Set "hidden_size": 12 in `rnn`'
    resized = changed(text, '"hidden_size": "$width"', '"hidden_size": 12')
    assert editor.applied(fix.edit) == {"model.json": resized}


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
@pytest.mark.parametrize("is_one_line", [False, True])
async def test_positions_count_utf16(
    editor: Editor, mark: str, newline: str, is_one_line: bool
) -> None:
    text = changed(MODEL, '{"op": "mean"', '{"description": "é漢😀\\ud83d\\ude00", "op": "me‸en"')
    editor.write(mark + text.replace("\n", "" if is_one_line else newline))
    [fault] = await editor.faults()
    assert editor.text_at(fault.range) == '"meen"'
    assert editor.text_at((await editor.completions())["mean"].text_edit.range) == "meen"


async def test_random_edits_keep_the_text_in_step(editor: Editor) -> None:
    """The spaces make the text unformatted, so the server answers with all of it as it has it."""
    chance = random.Random(0)
    items = ['"é",', '"😀😀",', "\n", "\r\n", " ", '"漢",', "1,"]
    pieces: list[str] = []
    head, tail = '{"vars": {"v": [   ', "0]}}"
    editor.write(head + tail)
    for _ in range(30):
        edits = []
        for _ in range(chance.randint(1, 4)):
            begin = chance.randint(0, len(pieces))
            end = chance.randint(begin, min(begin + 2, len(pieces)))
            new = chance.choices(items, k=chance.randint(0, 4))
            ends = (position_after(head + "".join(pieces[:count])) for count in (begin, end))
            edits.append(types.TextEdit(types.Range(*ends), "".join(new)))
            pieces[begin:end] = new
        editor.change(edits)
        formatted = await editor.formatted()
        assert formatted != editor.text
        assert json.loads(formatted) == json.loads(head + "".join(pieces) + tail)


async def test_other_json_is_left_alone(editor: Editor) -> None:
    tasks = '{"version": "2.0.0", "tasks": [], /* none */ "inputs": [{"id": "a"}]}'
    for text in ['{"name": "a", "scripts": {"b": "c"}}', "[1, 2]", tasks]:
        editor.write(text, "other.json")
        assert await editor.faults() == []
        assert await editor.formatted() == text


async def test_unsaved_blocks_count(editor: Editor) -> None:
    editor.write(USER)
    assert [fault.code for fault in await editor.faults()] == ["file"]
    editor.write(LIBRARY, "library.json")
    await editor.faults("model.json", count=0)

    editor.write(changed(LIBRARY, '"$size"', "5"), "library.json")
    [inner] = await editor.faults("library.json", count=1)
    [outer] = await editor.faults("model.json", count=1)
    assert inner.code == outer.code == "shape"
    assert '"op": "skip"' in editor.text_at(outer.range, editor.uri_of("model.json"))
    assert outer.related_information[0].location == types.Location(editor.uri, inner.range)

    (editor.folder / "library.json").write_text(LIBRARY)
    editor.close()
    await editor.faults("model.json", count=0)


async def test_a_change_on_the_disk_is_noticed(editor: Editor) -> None:
    (editor.folder / "library.json").write_text(LIBRARY)
    editor.write(USER)
    assert await editor.faults() == []
    (editor.folder / "library.json").write_text(changed(LIBRARY, '"add",', '"add"'))
    [fault] = await editor.faults(count=1)
    assert (fault.code, editor.text_at(fault.range)) == ("syntax", '"library.json"')


async def test_a_pipe_is_no_file_of_blocks(editor: Editor) -> None:
    os.mkfifo(editor.folder / "library.json")
    editor.write(USER)
    [fault] = await editor.faults()
    assert "is not a file of blocks" in fault.message
