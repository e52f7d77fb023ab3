"""Starts nanwatch's probe once this process has imported torch.

Every Python of the job loads this file, so it imports nothing new, and Python 2 can read it.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _start_probe():
    # type: () -> None
    sys.path.insert(0, _FOLDER)
    try:
        from nanwatch_probe import install
        install.install()
    except Exception as problem:
        sys.stderr.write("nanwatch: the probe is off, and the job goes on: %r\n" % (problem,))
    finally:
        sys.path.remove(_FOLDER)


class _AfterTorch(object):
    """Finds torch as the other finders would, and has its loader start the probe afterwards."""

    searching = False

    def find_module(self, name, path=None):
        # type: (str, object) -> None
        return None

    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> object
        if name != "torch" or self.searching:
            return None
        import importlib.util
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        loader = getattr(spec, "loader", None)
        if loader is None or not hasattr(loader, "exec_module"):
            return spec
        execute = loader.exec_module

        # Libraries also ask for the spec only to see whether torch is installed.
        def execute_then_start(module):
            # type: (object) -> None
            execute(module)
            if getattr(module, "__name__", "") == name and self in _finders:
                _finders.remove(self)
                _start_probe()

        loader.exec_module = execute_then_start
        return spec


def _load_the_hidden_one():
    # type: () -> None
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as problem:
        if getattr(problem, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_finders = getattr(sys, "meta_path")
_finders.insert(0, _AfterTorch())
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
_load_the_hidden_one()
