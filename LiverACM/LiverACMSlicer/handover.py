"""The part of the panel that signs a result off and exports it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from . import desktop
from .logic import LiverACMLogic
from .measuring import Measurement
from .running import Runner
from .segmentations import CT
from .wording import sign_off_text


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    rtstruct: bool = False


FORMATS = (
    Format("DICOM SEG", ".dcm"),
    Format("DICOM RTSTRUCT", ".dcm", rtstruct=True),
    Format("Slicer segmentation", ".seg.nrrd"),
    Format("Report", ".html"),
    Format("NIfTI label map", ".nii.gz"),
    Format("NRRD label map", ".nrrd"),
    Format("MetaImage label map", ".mha"),
    Format("Surface", ".stl"),
    Format("Summary", ".json"),
)


class HandoverPanel:
    def __init__(self, ui: Any, logic: LiverACMLogic, runner: Runner) -> None:
        self.ui, self._logic, self._runner = ui, logic, runner
        self.node: Any = None
        self._plan: Any = None
        self._formats: list[Format] = []
        self._folder = Path.home()
        ui.reviewedButton.connect("clicked()", self.mark_reviewed)
        ui.formatBox.connect("currentIndexChanged(int)", self._on_format)
        ui.exportButton.connect("clicked()", self.export)

    def show(self, node: Any) -> None:
        self.node, self.ui.titleEdit.text = node, ""  # a title may name the last patient
        if node is None:
            return
        volume = node.GetNodeReference(CT)
        is_dicom = bool(volume and any(desktop.dicom_files(volume)))
        formats = [one for one in FORMATS if is_dicom or one.suffix != ".dcm"]
        if formats != self._formats:  # else the user's choice stays
            self._formats = formats
            self.ui.formatBox.clear()
            for one in formats:
                self.ui.formatBox.addItem(f"{_(one.name)} ({one.suffix})")

    def offer_plan(self, plan: Any) -> None:
        """While a plan is shown, that is what is exported, with the liver and its layers."""
        self._plan, self.ui.exportButton.text = plan, _("Export plan…") if plan else _("Export…")

    def refresh(self, now: Measurement) -> None:
        self.ui.reviewerEdit.visible = self.ui.reviewedButton.visible = now.reviewed is None
        self.ui.reviewedLabel.visible = now.reviewed is not None
        self.ui.reviewedLabel.text = sign_off_text(now.reviewed) if now.reviewed else ""

    def mark_reviewed(self) -> None:
        self._runner.run(lambda: self._logic.start_mark_reviewed(self.node, self.ui.reviewerEdit.text), brief=True)

    def export(self) -> None:
        node, chosen = self._plan or self.node, self._formats[self.ui.formatBox.currentIndex]
        # Not after the node or the CT, whose name may be the patient's.
        proposal = (
            self._folder
            / f"{'plan' if self._plan else 'report' if chosen.suffix == '.html' else 'segmentation'}{chosen.suffix}"
        )
        name = desktop.file_to_save(proposal, f"{_(chosen.name)} (*{chosen.suffix})")
        if not name:
            return
        path = Path(name if name.lower().endswith(chosen.suffix) else name + chosen.suffix)
        self._folder, overwrite = path.parent, path.exists()
        # The dialog has asked only about the name that was typed.
        if overwrite and path != Path(name) and not desktop.confirm(_("A file of that name exists. Replace it?")):
            return
        options = {"rtstruct": chosen.rtstruct, "title": self.ui.titleEdit.text, "overwrite": overwrite}
        self._runner.run(
            lambda: self._logic.start_export(node, path, **options),
            lambda nothing: self._runner.say(_("Exported to {path}").format(path=path)),
        )

    def _on_format(self, index: int) -> None:
        self.ui.titleEdit.visible = index >= 0 and self._formats[index].suffix == ".html"
