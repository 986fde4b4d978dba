slicerMacroBuildScriptedModule(
  NAME LiverACM
  WITH_GENERIC_TESTS
  SCRIPTS
    LiverACM.py
    LiverACMSlicer/__init__.py
    LiverACMSlicer/logic.py
    LiverACMSlicer/scene.py
    LiverACMSlicer/widget.py
  RESOURCES
    Resources/Icons/LiverACM.png
    Resources/UI/LiverACM.ui
  )
