import pytest
from editor import Editor, edited
from models import LIBRARY, MODEL, USER, changed

NODE = '{"name": "logits", "op": "linear", "out_features": 3},'


@pytest.mark.parametrize(
    ("typed", "label", "completed"),
    [
        ('{"op": "li‸"},', "linear", '{"op": "linear"},'),
        ('{"op": "li‸', "linear", '{"op": "linear"'),
        ('{"op": "‸},', "residual", '{"op": "residual"},'),
        ('{"op": ‸},', "relu", '{"op": "relu"},'),
        ('{"op": re‸},', "relu", '{"op": "relu"},'),
        ("{‸},", "op", '{"op": },'),
        ('{"op": "linear", "‸"},', "out_features", '{"op": "linear", "out_features": },'),
        ('{"op": "linear", "b‸": true},', "bias", '{"op": "linear", "bias": true},'),
        ('{"op": "linear", "bias": ‸},', "false", '{"op": "linear", "bias": false},'),
        ('{"op": "residual", "s‸', "size", '{"op": "residual", "size": '),
        ('{"inputs": ["x", "‸"]},', "mean_0", '{"inputs": ["x", "mean_0"]},'),
        ('{"inputs": ["rnn:‸"]},', "rnn:h_n", '{"inputs": ["rnn:h_n"]},'),
        (
            '{"op": "linear", "out_features": ‸',
            "$width",
            '{"op": "linear", "out_features": "$width"',
        ),
        ('{"size": "$‸', "$width", '{"size": "$width"'),
        ('{"size": "2 * $w‸ + 1"},', "$width", '{"size": "2 * $width + 1"},'),
        ('{"op": "reshape", "shape": ["‸"]},', "time", '{"op": "reshape", "shape": ["time"]},'),
        ('{"op": "gelu", "approximate": "‸"},', "tanh", '{"op": "gelu", "approximate": "tanh"},'),
        ('{"init": {"bias": "‸"}},', "zeros", '{"init": {"bias": "zeros"}},'),
    ],
)
async def test_in_a_node(editor: Editor, typed: str, label: str, completed: str) -> None:
    editor.write(changed(MODEL, NODE, typed))
    edit = (await editor.completions())[label].text_edit
    assert edit.range.start <= editor.cursor <= edit.range.end
    assert edited(editor.text, [edit]) == changed(MODEL, NODE, completed)


@pytest.mark.parametrize(
    ("old", "typed", "labels"),
    [
        ('["logits", "y"]', '["‸"]', ["logits", "mean_0", "stage", "rnn", "y", "x"]),
        ('["fc", "h"]', '["‸"]', ["fc", "h"]),
        ('"$size"', '"$‸"', ["$size", "$width"]),
        ('"int32"', '"‸"', ["float32", "int32", "bool", "$width"]),
        ('"repeat": 2', '"init": {"‸"}', ["fc.weight", "fc.bias"]),
        ('"dtype": "int32"', '"‸"', ["dtype", "requires_grad", "description"]),
    ],
)
async def test_only_what_fits(editor: Editor, old: str, typed: str, labels: list[str]) -> None:
    editor.write(changed(MODEL, old, typed))
    assert list(await editor.completions()) == labels


async def test_settings(editor: Editor) -> None:
    editor.write(changed(MODEL, '"adam"', '{"type": "sgd", "‸"}'))
    keys = await editor.completions()
    assert "momentum" in keys and "betas" not in keys and "type" not in keys
    editor.write(changed(MODEL, '"stage.0.fc"', '"‸"'))
    assert (await editor.completions())["stage.1.fc"].detail == "272 parameters"
    editor.write("{‸}")
    assert {"inputs", "nodes", "train"} < set(await editor.completions())


async def test_files_and_their_blocks(editor: Editor) -> None:
    (editor.folder / "library.json").write_text(LIBRARY)
    editor.write(changed(USER, '"library.json"', '"‸"'))
    assert {"library.json", "std:bert"} < set(await editor.completions())
    editor.write(changed(USER, '"library.json"', '{"file": "library.json", "block": "‸"}'))
    assert list(await editor.completions()) == ["skip"]
