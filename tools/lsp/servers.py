"""The fixtures, each of which starts a server."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import pytest
import pytest_asyncio
from editor import Editor
from lsprotocol import types
from pipe import PROGRAM, Pipe
from pytest_lsp import ClientServerConfig, client_capabilities


@pytest.fixture(autouse=True)
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest_asyncio.fixture
async def editor(tmp_path: Path) -> AsyncIterator[Editor]:
    client = await ClientServerConfig(server_command=[str(PROGRAM), "lsp"]).start()
    opened = Editor(client, tmp_path / "my modèls")
    opened.folder.mkdir()

    @client.feature(types.WORKSPACE_INLAY_HINT_REFRESH)
    def refresh(_: None) -> None:
        opened.hint_refreshes += 1

    capabilities = client_capabilities("neovim@v0.11.0")
    await client.initialize_session(
        types.InitializeParams(capabilities, root_uri=opened.folder.as_uri())
    )
    yield opened
    await client.shutdown_session()
    await client.stop()
    assert not client.log_messages


@pytest.fixture
def pipe() -> Iterator[Pipe]:
    with Pipe() as started:
        yield started
