# Python imports this module as it starts. It leads editable installs from the user's
# checkout to the worktree, and then runs the module of the same name that it stands before.
import os
import sys


def _redirect(checkout, tree):
    def within(folder, path):
        return path == folder or path.startswith(folder + os.sep)

    def lead(path):
        real = os.path.realpath(path)
        is_installed = "site-packages" in real[len(checkout):].split(os.sep) or within(own, real)
        if not within(checkout, real) or within(tree, real) or is_installed:
            return path
        return tree + real[len(checkout):]

    # A Python that lies in the checkout has its library there.
    own = os.path.join(os.path.realpath(getattr(sys, "base_prefix", sys.prefix)), "lib")
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [lead(path) if path else path for path in sys.path if path != here]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: lead(path) for package, path in mapping.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = [lead(path) for path in paths]
        elif name == "editables.redirector":
            mapping = module.RedirectingFinder._redirections
            mapping.update({package: lead(path) for package, path in mapping.items()})

    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, this)


