"""The markup that the page shows for each chat frame."""

from assistant.entries import Json


class ChatRenderer:
    """One for each socket."""

    def render(self, frames: list[Json]) -> list[Json]:
        return frames
