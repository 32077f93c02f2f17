"""An editor for the tests, over pytest-lsp's client. In a text, `‸` marks the cursor."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lsprotocol import types
from pytest_lsp import LanguageClient

CURSOR = "‸"
EVERYTHING = types.Range(types.Position(0, 0), types.Position(10**6, 0))


def position_after(text: str) -> types.Position:
    lines = re.split("\r\n|\r|\n", text)
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


def offset_of(text: str, position: types.Position) -> int:
    starts = [0, *(found.end() for found in re.finditer("\r\n|\r|\n", text))]
    start = starts[position.line]
    before = text[start:].encode("utf-16-le")[: 2 * position.character]
    return start + len(before.decode("utf-16-le"))


def edited(text: str, edits: Sequence[types.TextEdit]) -> str:
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        begin, end = offset_of(text, edit.range.start), offset_of(text, edit.range.end)
        text = text[:begin] + edit.new_text + text[end:]
    return text


def path_of(uri: str) -> Path:
    return Path(unquote(uri.removeprefix("file://")))


class Editor:
    """Requests are about the file that was last written, at its cursor."""

    def __init__(self, client: LanguageClient, folder: Path) -> None:
        self.client = client
        self.folder = folder
        self.texts: dict[str, str] = {}
        self.version = 0
        self.uri = ""
        self.cursor = types.Position(0, 0)
        self.hint_refreshes = 0

    def uri_of(self, name: str) -> str:
        return (self.folder / name).as_uri()

    def text_of(self, uri: str) -> str:
        return self.texts[uri] if uri in self.texts else path_of(uri).read_text()

    def text_at(self, place: types.Range, uri: str = "") -> str:
        text = self.text_of(uri or self.uri)
        return text[offset_of(text, place.start) : offset_of(text, place.end)]

    @property
    def text(self) -> str:
        return self.texts[self.uri]

    @property
    def document(self) -> types.TextDocumentIdentifier:
        return types.TextDocumentIdentifier(self.uri)

    def write(self, marked: str, name: str = "model.json") -> None:
        """Opens the file with that text, or replaces its text. Nothing is saved."""
        self.uri = name if ":" in name else self.uri_of(name)
        self.cursor = position_after(marked.partition(CURSOR)[0])
        text = marked.replace(CURSOR, "")
        if self.uri in self.texts:
            self.send_changes([types.TextDocumentContentChangeWholeDocument(text)])
        else:
            item = types.TextDocumentItem(self.uri, "json", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[self.uri] = text

    def change(self, edits: Sequence[types.TextEdit]) -> None:
        """Each edit is of the text that the one before it left."""
        for edit in edits:
            self.texts[self.uri] = edited(self.text, [edit])
        partial = types.TextDocumentContentChangePartial
        self.send_changes([partial(range=edit.range, text=edit.new_text) for edit in edits])

    def send_changes(self, changes: list[Any]) -> None:
        self.version += 1
        self.client.diagnostics.pop(self.uri, None)
        document = types.VersionedTextDocumentIdentifier(version=self.version, uri=self.uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))

    def close(self) -> None:
        del self.texts[self.uri]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.document))

    def applied(self, edit: types.WorkspaceEdit) -> dict[str, str]:
        """The texts that it would leave, by the names of their files."""
        return {
            path_of(uri).name: edited(self.text_of(uri), edits)
            for uri, edits in edit.changes.items()
        }

    async def faults(self, name: str = "", count: int | None = None) -> list[types.Diagnostic]:
        """With `count`, it waits until the file has that many."""
        uri = self.uri_of(name) if name else self.uri
        sent = self.client.diagnostics
        async with asyncio.timeout(30):
            while uri not in sent or count not in (None, len(sent[uri])):
                await asyncio.sleep(0.002)
        return list(sent[uri])

    async def hints(self, shown: types.Range = EVERYTHING) -> list[types.InlayHint]:
        params = types.InlayHintParams(text_document=self.document, range=shown)
        return list(await self.client.text_document_inlay_hint_async(params))

    async def hover(self) -> str:
        params = types.HoverParams(self.document, self.cursor)
        found = await self.client.text_document_hover_async(params)
        return found.contents.value if found else ""

    async def completions(self) -> dict[str, types.CompletionItem]:
        params = types.CompletionParams(text_document=self.document, position=self.cursor)
        items = await self.client.text_document_completion_async(params) or []
        return {item.label: item for item in sorted(items, key=lambda item: item.sort_text)}

    async def definition(self) -> types.Location:
        params = types.DefinitionParams(self.document, self.cursor)
        return await self.client.text_document_definition_async(params)

    async def references(self) -> list[types.Location]:
        context = types.ReferenceContext(include_declaration=True)
        params = types.ReferenceParams(context, self.document, self.cursor)
        return await self.client.text_document_references_async(params)

    async def rename(self, name: str) -> dict[str, str]:
        params = types.RenameParams(
            text_document=self.document, position=self.cursor, new_name=name
        )
        return self.applied(await self.client.text_document_rename_async(params))

    async def fixes(self, fault: types.Diagnostic) -> list[types.CodeAction]:
        params = types.CodeActionParams(
            self.document, fault.range, types.CodeActionContext([fault])
        )
        return await self.client.text_document_code_action_async(params)

    async def outline(self) -> list[types.DocumentSymbol]:
        params = types.DocumentSymbolParams(self.document)
        return await self.client.text_document_document_symbol_async(params)

    async def formatted(self) -> str:
        params = types.DocumentFormattingParams(self.document, types.FormattingOptions(2, True))
        return edited(self.text, await self.client.text_document_formatting_async(params) or [])
