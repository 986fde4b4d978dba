"""A batch's results as a table in the scene."""

from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _


def add_table(rows: list[dict[str, Any]]) -> Any:
    scene = slicer.mrmlScene
    table = scene.AddNewNodeByClass("vtkMRMLTableNode", scene.GenerateUniqueName(_("LiverACM results")))
    for name in rows[0]:
        numeric = name in ("case", "patient", "days", "lesion_candidates") or name.endswith(
            ("confidence", "_ml", "_hu", "_ratio", "_percent")
        )
        column = vtk.vtkDoubleArray() if numeric else vtk.vtkStringArray()
        column.SetName(name)
        for row in rows:
            column.InsertNextValue((float("nan") if numeric else "") if row[name] is None else row[name])
        table.AddColumn(column)
        if name.endswith("_ml"):
            table.SetColumnUnitLabel(name, "mL")
    return table
