"""Recognise emotions in 3D gestures, also emotions with no labelled clip."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
