"""The laboratory's settings: its profile, its rows and keys, and where its slides are kept."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QCheckBox, QFileDialog, QMessageBox

from napari_wbc.counting.profile import Lesson
from napari_wbc.gui import controls
from napari_wbc.gui.counting.rows_editor import RowsEditor
from napari_wbc.workflows.session import Session

NO_PROFILE = "Off"
WHY_A_PROFILE = "A profile learns your stain from the counts that you sign. None is in use."


class LaboratoryPanel:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._settings = settings = session.bench.settings
        self.problem = controls.text()
        self.problem.native.setStyleSheet(controls.PROBLEM_STYLE)
        self.profile = controls.Menu(
            "A profile learns your stain from the cells that you review", settings.use_profile
        )
        self.reset = controls.button("Reset…", "Forget what this profile has learnt", self._reset)
        self.new_profile = controls.entry(
            "Name a new profile, and press Enter", "Such as the stain's name", self._create
        )
        self.learnt = controls.text()
        self.conflicts = controls.text()
        self.conflicts.native.setStyleSheet(controls.PROBLEM_STYLE)
        self.lesson = controls.Menu("The counts that this profile has learnt from", lambda _: None)
        self.withdraw = controls.button(
            "Withdraw this count…", "Take back what the chosen count taught", self._withdraw
        )
        self._lessons = controls.above(self.lesson, self.withdraw)
        self.rows = RowsEditor(settings, self._attempt)
        self.new_row = controls.entry(
            "Add a row, such as Plasma cells", "Enter adds it", self._add_row
        )
        self.reference_name = controls.entry(
            "",
            "What the report calls these reference intervals",
            lambda name: settings.change_conventions(reference_name=name),
        )
        self.smudge = QCheckBox("Count smudge cells as lymphocytes")
        self.smudge.clicked.connect(lambda on: settings.change_conventions(smudge_as_lymphocyte=on))
        self.sound = QCheckBox("Sounds")
        self.sound.clicked.connect(lambda on: settings.change(sound=on))
        self.folder = controls.text()
        self.browse = controls.button("Another folder…", "For new counts", self._browse)
        learning = controls.above(
            controls.beside(self.profile, self.reset),
            self.learnt,
            self.conflicts,
            self._lessons,
            self.new_profile,
        )
        rows = controls.above(
            controls.beside(self.reference_name, label="Intervals"),
            self.rows,
            self.new_row,
            self.smudge,
        )
        self.widget = controls.above(
            self.problem,
            controls.Section("Profile", learning, expanded=True),
            controls.Section("Rows, keys and reference intervals", rows, expanded=False),
            self.sound,
            self.folder,
            self.browse,
        )
        settings.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        settings = self._settings
        laboratory, profile = settings.laboratory, settings.profile
        controls.say(self.problem, settings.problem and f"{settings.problem} No change is saved.")
        names = {name.casefold(): name for name in (laboratory.profile, *settings.profile_names)}
        choices = [(NO_PROFILE, ""), *((name, name) for _, name in sorted(names.items()) if name)]
        self.profile.offer(choices, names[laboratory.profile.casefold()])
        self.reset.enabled = bool(laboratory.profile)
        held = (
            f"It holds {len(profile.examples)} reviewed cells, and learns from each signed count."
        )
        controls.say(self.learnt, held if profile.name else WHY_A_PROFILE)
        self._show_lessons(profile.lessons)
        self.rows.refresh()
        controls.show_text(self.reference_name, laboratory.conventions.reference_name)
        self.smudge.setChecked(laboratory.conventions.smudge_as_lymphocyte)
        self.sound.setChecked(laboratory.sound)
        controls.say(self.folder, f"Counts are kept in {laboratory.records_folder}")

    def _show_lessons(self, lessons: tuple[Lesson, ...]) -> None:
        """A count that contradicts the classifier is named, and chosen for withdrawing."""
        suspect = next((lesson for lesson in lessons if lesson.conflicts), None)
        controls.say(self.conflicts, suspect.warning if suspect else "")
        self._lessons.setVisible(bool(lessons))
        if lessons != tuple(self.lesson.choices):
            choices = [
                (f"{'⚠ ' * bool(each.conflicts)}{each.started}, {each.cells} cells", each)
                for each in lessons
            ]
            self.lesson.offer(choices, suspect or next(iter(lessons), None))

    def _withdraw(self) -> None:
        lesson = self.lesson.value
        question = (
            f"Take the {lesson.cells} cells of the count of {lesson.started} out of the profile?"
            " The count itself keeps its types, and teaches them again if it is signed as it is."
        )
        answer = QMessageBox.question(self.widget, "Withdraw a count's teaching", question)
        if answer == QMessageBox.StandardButton.Yes:
            self._settings.withdraw(lesson)

    def _attempt(self, change: Callable[[], object]) -> None:
        self._session.attempt(change)
        self._show()

    def _create(self, name: str) -> None:
        self.new_profile.clear()
        if name:
            self._settings.use_profile(name)

    def _add_row(self, name: str) -> None:
        if not name or self._session.attempt(lambda: self._settings.add_row(name)):
            self.new_row.clear()

    def _reset(self) -> None:
        question = "Forget every cell that this profile has learnt? Signed counts do not change."
        answer = QMessageBox.question(self.widget, "Reset the profile", question)
        if answer == QMessageBox.StandardButton.Yes:
            self._settings.reset_profile()

    def _browse(self) -> None:
        before = str(self._settings.laboratory.records_folder)
        if folder := QFileDialog.getExistingDirectory(self.widget, "Keep new slides in", before):
            self._settings.change(records_folder=Path(folder))
