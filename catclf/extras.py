"""Optional dependencies: say what to install before anything needs it."""

from importlib.util import find_spec

from catclf.errors import SetupError


def require(extra: str, purpose: str, *modules: str) -> None:
    """Fail unless these modules of the pip extra `extra` are installed. Imports none of them."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise SetupError(
            f"{purpose} needs {', '.join(missing)}; "
            f"in catclf's source folder, run: pip install '.[{extra}]'"
        )
