"""Telling the user's own code from installed libraries, which are the same on every worker."""

import dis
import functools
import site
import sys
import sysconfig
from pathlib import Path
from types import CodeType, ModuleType


@functools.cache
def _library_folders() -> tuple[str, ...]:
    installed = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    folders = *installed, *site.getsitepackages(), site.getusersitepackages()
    return *folders, str(Path(__file__).parents[1])


def is_users(module_name: str | None) -> bool:
    """Code that belongs to no module, as in a notebook or from `exec`, is the user's."""
    module = sys.modules.get(module_name or "")
    if module is None or module_name == "__main__":
        return True
    return _is_users_file(vars(module).get("__file__") or "")


@functools.cache
def _is_users_file(file: str) -> bool:
    return file.endswith(".py") and not any(map(Path(file).is_relative_to, _library_folders()))


def users_modules() -> list[ModuleType]:
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and module.__name__ == name and is_users(name)
    ]


def imports(code: CodeType) -> bool:
    """Whether the code, or a function inside it, has an import statement."""
    inner = (x for x in code.co_consts if isinstance(x, CodeType))
    return dis.opmap["IMPORT_NAME"] in code.co_code[::2] or any(map(imports, inner))


def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that the code, or a function inside it, refers to."""
    inner = (names_in(x) for x in code.co_consts if isinstance(x, CodeType))
    return set(code.co_names).union(*inner)
