"""Multi-step deep reinforcement learning on partially observable MuJoCo tasks."""

import lazy_loader

from hidden_state_tools.compiling import provide_kernel_cache

provide_kernel_cache()
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
