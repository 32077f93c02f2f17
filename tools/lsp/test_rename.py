import json
import re

import pytest
from editor import Editor
from models import LIBRARY, MODEL, USER, changed, marked
from pipe import ROOT
from pygls.exceptions import JsonRpcException


@pytest.mark.parametrize(
    ("place", "old"),
    [
        ('"name": "log‸its"', "logits"),
        ('["f‸c", "h"]', "fc"),
        ('["fc", "‸h"]', "h"),
        ('"‸y": {', "y"),
        ("sta‸ge.0", "stage"),
        ('"$si‸ze"', "size"),
        ('"wid‸th": 16', "width"),
        ('"op": "resi‸dual"', "residual"),
        ('"ti‸me"', "time"),
    ],
)
async def test_every_mention_changes(editor: Editor, place: str, old: str) -> None:
    editor.write(marked(MODEL, place))
    assert await editor.rename("fresh") == {"model.json": re.sub(rf"\b{old}\b", "fresh", MODEL)}


async def test_keys_of_the_same_spelling_stay(editor: Editor) -> None:
    editor.write(marked(MODEL, '"name": "lo‸ss"'))
    model = json.loads((await editor.rename('the "cost" 😀'))["model.json"])
    assert model["train"]["loss"] == model["nodes"][-1]["name"] == 'the "cost" 😀'


async def test_default_names_follow_their_block(editor: Editor) -> None:
    text = changed(MODEL, '"name": "stage", ', "").replace("stage.0", "residual_0.0")
    editor.write(marked(text, '"resi‸dual": {'))
    assert await editor.rename("skip") == {"model.json": text.replace("residual", "skip")}


async def test_models_on_the_disk_change_with_their_blocks(editor: Editor) -> None:
    (editor.folder / "library.json").write_text(LIBRARY)
    (editor.folder / "deep").mkdir()
    other = changed(USER, "library.json", "../library.json")
    (editor.folder / "deep/other.json").write_text(other)
    editor.write(marked(USER, "si‸ze"))
    assert await editor.rename("width") == {
        "model.json": USER.replace("size", "width"),
        "other.json": other.replace("size", "width"),
        "library.json": LIBRARY.replace("size", "width"),
    }


async def test_an_import_keeps_its_block(editor: Editor) -> None:
    editor.write(USER)
    editor.write(marked(LIBRARY, '"sk‸ip"'), "library.json")
    texts = await editor.rename("hop")
    assert texts["library.json"] == LIBRARY.replace("skip", "hop")
    imported = {"file": "library.json", "block": "hop"}
    assert json.loads(texts["model.json"]) == json.loads(USER) | {"blocks": {"skip": imported}}

    editor.write(marked(USER, '"op": "sk‸ip"'))
    [text] = (await editor.rename("hop")).values()
    assert json.loads(text)["blocks"] == {"hop": {"file": "library.json", "block": "skip"}}


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        (marked(MODEL, '"name": "log‸its"'), "rnn", "used twice"),
        (marked(MODEL, '"name": "log‸its"'), "a:b", "colon"),
        (marked(MODEL, '"wid‸th": 16'), "two words", "letters"),
        (marked(MODEL, '"si‸ze": 4'), "repeat", "would break"),
        (marked(MODEL, '"resi‸dual": {'), "mean", "would break"),
        (marked(MODEL, '"ba‸tch", "time"'), "rows", "training slices"),
        (marked(MODEL, '"d‸im"'), "axis", "only a node"),
        # The block would read its own var in place of the model's, with no fault to show for it.
        (changed(MODEL, '"$size"', '"$wid‸th"'), "size", "something else"),
        (changed(MODEL, '"stage.0.fc"', '"r*"').replace('"rnn"', '"r‸nn"'), "a", "would break"),
        (changed(MODEL, '"stage.0.fc"', '"r*"').replace('"stage"', '"s‸tage"'), "res", "a pattern"),
    ],
    ids=range(10),
)
async def test_refusals(editor: Editor, text: str, name: str, reason: str) -> None:
    editor.write(text)
    with pytest.raises(JsonRpcException, match=reason):
        await editor.rename(name)


async def test_the_standard_library_keeps_its_names(editor: Editor) -> None:
    example = (ROOT / "examples/resnet18/model.json").read_text()
    editor.write(changed(example, '"op": "resnet"', '"op": "resnet", "lay‸ers": [1, 1, 1, 1]'))
    with pytest.raises(JsonRpcException, match="standard library"):
        await editor.rename("sizes")
