"""Messages that a real client would not send, and every prefix of every example."""

import json
from pathlib import Path

import pytest
from models import MODEL
from pipe import ROOT, Pipe, asking, framed, opening, typing

EXAMPLES = [file for file in sorted(ROOT.glob("examples/*/*.json")) if '"op"' in file.read_text()]
START = {"line": 0, "character": 0}
END = {"line": 10**6, "character": 0}


def test_the_order_of_a_session(pipe: Pipe) -> None:
    assert pipe.exchange(asking("hover"))["error"]["code"] == -32002
    pipe.initialize()
    assert pipe.exchange(framed(id=1, method="shutdown"))["result"] is None
    assert pipe.exchange(asking("hover"))["error"]["code"] == -32600
    pipe.send(framed(method="exit"))
    assert pipe.process.wait(30) == 0


def test_it_ends_with_its_editor(pipe: Pipe) -> None:
    pipe.initialize()
    pipe.input.close()
    assert pipe.process.wait(30) == 1


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"Content-Length: 3\r\n\r\n{]}", -32700),
        (b"Content-Length: -1\r\n\r\n", -32700),
        (b"x" * 100_000 + b"\r\n\r\n", -32700),
        (b"Content-Length: 2\r\n\r\n[]", -32600),
        (framed(id=1, method="textDocument/colour"), -32601),
        (asking("hover", position={"line": -1, "character": 0}), -32602),
        (asking("hover", "untitled:closed", position=START), -32602),
        (asking("hover") + framed(method="$/cancelRequest", params={"id": "hover"}), -32800),
    ],
    ids=range(8),
)
def test_it_goes_on_after_a_bad_message(pipe: Pipe, data: bytes, code: int) -> None:
    pipe.initialize()
    pipe.exchange(opening(MODEL))
    assert pipe.exchange(data)["error"]["code"] == code
    assert pipe.exchange(asking("documentSymbol"))["result"][0]["name"] == "width"


def test_a_message_past_the_limit_is_refused_at_once_and_skipped(pipe: Pipe) -> None:
    pipe.initialize()
    refusal = pipe.exchange(b"Content-Length: %d\r\n\r\n" % (129 << 20))
    assert "limit of 128 MiB" in refusal["error"]["message"]
    for _ in range(129):
        pipe.send(b" " * 2**20)
    assert pipe.exchange(opening(MODEL))["params"]["diagnostics"] == []


def test_a_message_may_come_a_byte_at_a_time(pipe: Pipe) -> None:
    pipe.initialize()
    for byte in b"Content-Type: application/vscode-jsonrpc\r\n" + opening(MODEL):
        pipe.send(bytes([byte]))
    assert pipe.receive()["params"]["diagnostics"] == []


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


@pytest.mark.parametrize(
    "file",
    EXAMPLES,
    ids=lambda file: f"{file.parent.name}/{file.name}",
)
def test_every_prefix(pipe: Pipe, file: Path) -> None:
    """Types the example letter by letter, and after each makes one of the usual requests."""
    pipe.initialize()
    text, uri = file.read_text(), file.as_uri()
    pipe.exchange(opening("", uri))
    everything = {"start": START, "end": END}
    requests = [
        asking("completion", uri, position=END),
        asking("hover", uri, position=END),
        asking("inlayHint", uri, range=everything),
        asking("codeAction", uri, range=everything, context={"diagnostics": []}),
        asking("documentSymbol", uri),
    ]
    for size, letter in enumerate(text, 1):
        faults = pipe.exchange(typing(letter, END, END, uri))["params"]["diagnostics"]
        codes = [fault["code"] for fault in faults]
        assert ("syntax" in codes) != is_json(text[:size]), text[:size]
        answer = pipe.exchange(requests[size % len(requests)])
        assert "result" in answer, (answer, text[:size])
    assert faults == []
