"""The laboratory's settings and its profile, as they apply to the count in hand."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from psygnal import Signal

from napari_wbc.counting import arithmetic
from napari_wbc.counting.details import Conventions, Interval
from napari_wbc.counting.differential import Differential
from napari_wbc.counting.profile import Lesson, Profile
from napari_wbc.io import laboratory, profiles
from napari_wbc.types import Cell
from napari_wbc.workflows import status

if TYPE_CHECKING:
    from napari_wbc.workflows.session import Session

FIRST_PROFILE = "Laboratory"
"""The name of the profile that learning makes, where none is in use."""


class LabSettings:
    """Each change applies at once, and is saved in the background. A bad one raises ValueError."""

    changed = Signal()
    learned = Signal(str)
    """With a sentence on what a count taught the profile."""
    contradicted = Signal(str)
    """After `learned`, with a warning, where that count contradicts the classifier wholesale."""

    def __init__(self, session: "Session", draft: Callable[[], Differential | None]) -> None:
        """`draft` gives the count in hand, while it may still be changed."""
        self.profile = Profile()
        """With no name while none is in use. It follows `laboratory.profile` in a moment."""
        self.profile_names: list[str] = []
        self.problem = ""
        """Why the saved settings could not be read. They are then never overwritten."""
        self._session = session
        self._draft = draft
        try:
            self.laboratory = laboratory.load()
        except (OSError, ValueError) as error:
            self.laboratory, self.problem = laboratory.Laboratory(), status.sentence(error)

    @property
    def typist(self) -> Callable[[Cell], Cell] | None:
        profile = self.profile
        return profile.typed if profile.examples else None

    def change(self, **fields: Any) -> None:
        """Change some of the `Laboratory`."""
        before = self.laboratory
        self.laboratory = now = replace(before, **fields)
        if "conventions" in fields and (differential := self._draft()):
            differential.edit(conventions=_keeping_used_rows(now.conventions, differential))
        if not self.problem:
            self._session.store(lambda: laboratory.save_changes(before, now))
        self.changed.emit()

    def change_conventions(self, **fields: Any) -> None:
        self.change(conventions=replace(self.laboratory.conventions, **fields))

    def set_key(self, row: str, key: str) -> None:
        """A row that had this key gets the other's old one, so that two can swap."""
        keys, key = dict(self.laboratory.type_keys), key.upper()
        old = keys.get(row, "")
        keys = {name: old if key and its.upper() == key else its for name, its in keys.items()}
        self.change(type_keys=keys | {row: key})

    def set_reference(self, row: str, limits: tuple[float, float] | None) -> None:
        """In per cent; None for a row that is never flagged."""
        others = [each for each in self.laboratory.conventions.reference if each.row != row]
        own = [Interval(row, *limits)] if limits else []
        self.change_conventions(reference=(*others, *own))

    def add_row(self, name: str) -> None:
        self.change_conventions(own_rows=(*self.laboratory.conventions.own_rows, name.strip()))

    def remove_row(self, row: str) -> None:
        conventions = self.laboratory.conventions
        self.change(
            type_keys={name: key for name, key in self.laboratory.type_keys.items() if name != row},
            conventions=replace(
                conventions,
                own_rows=tuple(name for name in conventions.own_rows if name != row),
                reference=tuple(each for each in conventions.reference if each.row != row),
            ),
        )

    def keys_for(self, differential: Differential) -> dict[str, str]:
        """The key of each of a count's rows that has one."""
        rows = arithmetic.rows(differential.details.conventions)
        return {row: key for row, key in self.laboratory.type_keys.items() if key and row in rows}

    def load_profile(self) -> Future[None]:
        """Bring `profile` and the count in hand in line with the profile's name."""
        return self._with_profile(lambda profile: profile)

    def use_profile(self, name: str) -> Future[None]:
        """A new name makes an empty profile, and an empty name switches profiles off."""
        self.change(profile=name.strip())
        return self.load_profile()

    def reset_profile(self) -> Future[None]:
        """Forget every cell of the profile in use, even of one too damaged to load."""
        if name := self.laboratory.profile:
            self._session.store(lambda: self._adopt(profiles.reset(name)))
        return self.load_profile()

    def learn(self, differential: Differential) -> Future[None]:
        """Teach the profile a count's reviewed cells, and type the draft's other cells again."""
        if differential.details.simulated:
            raise ValueError("Simulated cells never train a profile.")
        if not self.laboratory.profile:
            self.change(profile=FIRST_PROFILE)

        def teach(profile: Profile) -> Profile:
            profile = profiles.save(profile.learn(differential))
            words = f"The profile {profile.name} now holds {len(profile.examples)} reviewed cells."
            self._session.tell(self.learned.emit, words)
            count = differential.details.started.isoformat()
            for lesson in profile.lessons:
                if lesson.count == count and lesson.conflicts:
                    self._session.tell(self.contradicted.emit, lesson.warning)
            return profile

        return self._with_profile(teach)

    def withdraw(self, lesson: Lesson) -> Future[None]:
        """Take back what one count taught the profile, and type the draft's cells again."""

        return self._with_profile(lambda profile: profiles.save(profile.without(lesson)))

    def _with_profile(self, change: Callable[[Profile], Profile]) -> Future[None]:
        name = self.laboratory.profile

        def work() -> None:
            profile = self.profile
            if profile.name.casefold() != name.casefold():
                # One that cannot be read must not leave another at work under its name.
                self.profile = Profile()
                profile = profiles.load(name)
                if name and not profiles.exists(name):
                    profiles.save(profile)
            self._adopt(change(profile), before=profile)

        return self._session.store(work, lambda _: self.changed.emit())

    def _adopt(self, profile: Profile, before: Profile | None = None) -> None:
        self.profile, self.profile_names = profile, profiles.names()
        draft = self._draft()
        if draft is None or draft.details.by_hand:
            return
        if profile is not before or draft.details.profile != profile.name:
            profile.retype(draft)


def _keeping_used_rows(conventions: Conventions, differential: Differential) -> Conventions:
    used = {cell.person_type for cell in differential.everything}
    known = {row.casefold() for row in conventions.own_rows}
    old = differential.details.conventions.own_rows
    kept = (row for row in old if row in used and row.casefold() not in known)
    return replace(conventions, own_rows=(*conventions.own_rows, *kept))
