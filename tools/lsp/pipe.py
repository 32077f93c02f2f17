"""A bare client, for what a real one would not send, or would be too slow for."""

import json
import subprocess
from pathlib import Path
from typing import IO, Any, cast

ROOT = Path(__file__).parents[2]
PROGRAM = ROOT / "build/bin/dagweft"
URI = "untitled:model.json"

Message = dict[str, Any]


def framed(**message: Any) -> bytes:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def opening(text: str, uri: str = URI) -> bytes:
    document = {"uri": uri, "languageId": "json", "version": 0, "text": text}
    return framed(method="textDocument/didOpen", params={"textDocument": document})


def typing(text: str, start: Message, end: Message, uri: str = URI) -> bytes:
    change = {"range": {"start": start, "end": end}, "text": text}
    params = {"textDocument": {"uri": uri, "version": 1}, "contentChanges": [change]}
    return framed(method="textDocument/didChange", params=params)


def asking(method: str, uri: str = URI, **params: Any) -> bytes:
    params |= {"textDocument": {"uri": uri}}
    return framed(id=method, method=f"textDocument/{method}", params=params)


class Pipe:
    def __init__(self) -> None:
        command = [str(PROGRAM), "lsp"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.input = cast(IO[bytes], self.process.stdin)
        self.output = cast(IO[bytes], self.process.stdout)

    def __enter__(self) -> "Pipe":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def send(self, data: bytes) -> None:
        self.input.write(data)
        self.input.flush()

    def receive(self) -> Message:
        header = self.output.readline()
        assert header.startswith(b"Content-Length: "), f"exit code {self.process.poll()}"
        self.output.readline()
        return json.loads(self.output.read(int(header.split()[1])))

    def exchange(self, data: bytes) -> Message:
        self.send(data)
        return self.receive()

    def initialize(self) -> None:
        self.exchange(framed(id=0, method="initialize", params={"capabilities": {}}))
