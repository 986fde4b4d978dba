"""Slicer's `qt` module, imitated over PySide6.

Slicer wraps Qt with PythonQt, where a property hides its getter, signals are connected by their C++ signature, and
an exception in a slot is only logged. Code that PySide6 would accept and Slicer would not fails here too.
"""

import enum
import inspect

from PySide6 import QtCore, QtGui, QtUiTools, QtWidgets

slot_errors = []


def dressed(thing):
    if isinstance(thing, list):
        return tuple(dressed(item) for item in thing)
    is_qt = isinstance(thing, enum.Enum) or any("PySide6" in kind.__module__ for kind in type(thing).__mro__)
    return Proxy(thing) if is_qt or callable(thing) else thing


def bare(thing):
    return thing.__dict__["target"] if isinstance(thing, Proxy) else thing


class Proxy:
    def __init__(self, target):
        self.__dict__["target"] = target

    def __call__(self, *arguments):
        return dressed(bare(self)(*(bare(argument) for argument in arguments)))

    def __getattr__(self, name):
        target = bare(self)
        if qt_property := _property_of(target, name):
            return dressed(qt_property.read(target))
        member = getattr(target, name)
        if isinstance(member, QtCore.SignalInstance | enum.EnumMeta):
            raise AttributeError(f"{name}: signals go by their signature, and enums by their Qt 5 name")
        return dressed(member)

    def __setattr__(self, name, value):
        qt_property = _property_of(bare(self), name)
        if qt_property is None or not qt_property.write(bare(self), bare(value)):
            raise AttributeError(f"cannot set {name} to {value!r}")

    def __bool__(self):
        return True

    def connect(self, signature, slot):
        if bare(self).metaObject().indexOfSignal(signature) == -1:
            raise AttributeError(f"no signal {signature}")
        wanted = len(inspect.signature(slot).parameters)  # defaulted ones are filled too

        def call(*arguments):
            try:
                slot(*(dressed(argument) for argument in arguments[:wanted]))
            except Exception as error:
                slot_errors.append(error)

        QtCore.QObject.connect(bare(self), QtCore.SIGNAL(signature), call)


def _property_of(target, name):
    if isinstance(target, QtCore.QObject):
        index = target.metaObject().indexOfProperty({"name": "objectName"}.get(name, name))
        if index != -1:
            return target.metaObject().property(index)
    return None


class QtModule:
    def __init__(self, custom_widgets):
        class Loader(QtUiTools.QUiLoader):
            def __init__(self):
                super().__init__()
                for widget in custom_widgets:
                    self.registerCustomWidget(widget)

        self.QUiLoader = Proxy(Loader)

    def __getattr__(self, name):
        homes = [module for module in (QtCore, QtGui, QtWidgets) if name.startswith("Q") and hasattr(module, name)]
        if not homes:
            raise AttributeError(name)
        return Proxy(getattr(homes[0], name))
