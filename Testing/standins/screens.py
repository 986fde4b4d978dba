"""Draw the views off screen, with Slicer's real slice logic and displayable managers."""

import os
import sys
from contextlib import contextmanager

import numpy as np
import slicer
import vtk
from PIL import Image
from vtk.util import numpy_support

WIDTH, HEIGHT = 600, 480

if sys.platform == "linux":
    os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow")  # needs no display
vtk.vtkMapper.SetResolveCoincidentTopologyToPolygonOffset()  # as Slicer's views do


def four_up(application):
    """Axial and 3-D above, coronal and sagittal below."""
    axial, coronal, sagittal = map(_slice_view, application.slices.values())
    return Image.fromarray(np.vstack([np.hstack([axial, _3d_view()]), np.hstack([coronal, sagittal])]))


def click(logic, ras, right=False):
    """Centre a slice view on a point, and give the mouse events of a click there to Slicer's manager of markups."""
    view, renderer, manager = _sized(logic), vtk.vtkRenderer(), slicer.vtkMRMLMarkupsDisplayableManager()
    view.JumpSliceByCentering(*ras)
    button = "RightButton" if right else "LeftButton"
    with _showing(renderer, view, manager):
        for kind in "MouseMove", f"{button}Press", f"{button}Release":
            event = slicer.vtkMRMLInteractionEventData()
            event.SetType(getattr(vtk.vtkCommand, f"{kind}Event"))
            event.SetViewNode(view)
            event.SetRenderer(renderer)
            event.SetDisplayPosition([WIDTH // 2, HEIGHT // 2])
            event.SetMouseMovedSinceButtonDown(False)
            if manager.CanProcessInteractionEvent(event, vtk.reference(0.0)):
                manager.ProcessInteractionEvent(event)


def _sized(logic):
    view = logic.GetSliceNode()
    view.SetDimensions(WIDTH, HEIGHT, 1)
    view.SetFieldOfView(380, 380 * HEIGHT / WIDTH, 1)
    return view


def _slice_view(logic):
    view = _sized(logic)
    mapper, actor, renderer = vtk.vtkImageMapper(), vtk.vtkActor2D(), vtk.vtkRenderer()
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    mapper.SetInputConnection(logic.GetImageDataConnection())
    actor.SetMapper(mapper)
    renderer.AddViewProp(actor)
    return _draw(renderer, view, slicer.vtkMRMLSegmentationsDisplayableManager2D())


def _3d_view():
    view, renderer = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLViewNode"), vtk.vtkRenderer()
    renderer.SetBackground(0.76, 0.76, 0.91)
    renderer.SetBackground2(0.45, 0.47, 0.75)
    renderer.GradientBackgroundOn()
    renderer.GetActiveCamera().SetPosition(0, 1, 0.15)
    renderer.GetActiveCamera().SetViewUp(0, 0, 1)
    vtk.vtkLightKit().AddLightsToRenderer(renderer)
    pixels = _draw(renderer, view, slicer.vtkMRMLSegmentationsDisplayableManager3D())
    slicer.mrmlScene.RemoveNode(view)
    return pixels


@contextmanager
def _showing(renderer, view, manager):
    window, interactor = vtk.vtkRenderWindow(), vtk.vtkRenderWindowInteractor()
    window.SetOffScreenRendering(True)
    window.SetSize(WIDTH, HEIGHT)
    window.AddRenderer(renderer)
    window.SetInteractor(interactor)
    group = slicer.vtkMRMLDisplayableManagerGroup()
    group.SetRenderer(renderer)
    manager.SetMRMLApplicationLogic(slicer.app.applicationLogic())
    group.AddDisplayableManager(manager)
    group.SetMRMLDisplayableNode(view)
    yield window
    group.SetMRMLDisplayableNode(None)


def _draw(renderer, view, manager):
    with _showing(renderer, view, manager) as window:
        renderer.ResetCamera()
        renderer.GetActiveCamera().Zoom(1.4)
        window.Render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(window)
        grab.Update()
    return (
        numpy_support.vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()).reshape(HEIGHT, WIDTH, 3)[::-1].copy()
    )
