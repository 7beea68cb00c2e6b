"""Optional dependencies: say what to install before anything needs it."""

from importlib.util import find_spec

from catclf.errors import SetupError


def require(purpose: str, *modules: str) -> None:
    """Fail unless these modules of the extra `all` are installed. Imports none of them."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise SetupError(
            f"{purpose} needs {', '.join(missing)}; "
            "in catclf's source folder, run: pip install '.[all]'"
        )
