"""Collect the notes of a run, merging those of one kind."""

from collections import defaultdict

MAX_NOTES = 200
MAX_NOTES_PER_GROUP = 3


class NoteCollector:
    def __init__(self) -> None:
        self._texts: dict[str, None] = {}
        self._texts_by_group: dict[str, set[str]] = defaultdict(set)

    def add(self, text: str, group: str = "") -> None:
        """Add `text` once. `group` names its kind in the plural, for a count of further notes."""
        if group:
            members = self._texts_by_group[group]
            members.add(text)
            if len(members) > MAX_NOTES_PER_GROUP:
                return
        self._texts[text] = None

    def to_list(self) -> list[str]:
        texts = list(self._texts)
        texts += [
            f"Further {group}: {len(members) - MAX_NOTES_PER_GROUP}."
            for group, members in self._texts_by_group.items()
            if len(members) > MAX_NOTES_PER_GROUP
        ]
        return texts[:MAX_NOTES] + ["Further notes were omitted."] * (len(texts) > MAX_NOTES)
