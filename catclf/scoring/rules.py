"""Every number, beside the weights, that decides a stage's answer. See docs/model-file.md."""

from typing import Annotated, Any, NamedTuple, get_args, get_origin

ANY = 1e9  # as a limit, none
MAX_ITEMS = 8  # in any list of a model file

Number = Annotated[float, -ANY, ANY]
Share = Annotated[float, 0, 1]
Range = tuple[Number, Number]  # from the first, up to but not including the second


class BoxRule(NamedTuple):
    """The box is round the best cell, and the cells near it that score as these say."""

    top: Share  # of the range of scores
    min_score: Number
    reach: Annotated[int, 0, 16]  # cells from one to the next


class Step(NamedTuple):
    """A closer look: crops round the best places of the last look, each scored as a picture."""

    logits: Range  # it is taken if the answer so far is in this range,
    deeper: Annotated[float, 0, 10]  # whose low end falls by this for each level of detail
    top: Share  # a place is the patches in this share of the range of scores, ÷ the places
    margin: Annotated[float, 1, 100]  # its crop's side is this many times their extent,
    min_share: Annotated[float, 0, 100]  # and at least this many times the last crop's,
    min_pixels: Number  # and this many pixels
    places: Annotated[float, 0, 2]  # for each level of detail; there is always one
    weights: tuple[Number, Number, Number]  # of the answer so far, of the crops' logit, and of 1


class Rules(NamedTuple):
    box: BoxRule = BoxRule(top=0.5, min_score=-ANY, reach=1)
    max_aspect: Annotated[float, 1, ANY] = ANY  # a longer picture is first seen in tiles
    steps: tuple[Step, ...] = ()
    go_on: tuple[Step, ...] = ()  # further steps, which the next stage takes


def to_json(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: to_json(field) for name, field in value._asdict().items()}
    return list(map(to_json, value)) if isinstance(value, tuple) else float(value)


def from_json(kind: Any, value: Any) -> Any:
    """Parsed JSON as that type, with every number in its range."""
    if get_origin(kind) is Annotated:
        number, low, high = get_args(kind)
        if not low <= value <= high:
            raise ValueError(f"a number in its stages is {value}, and not from {low:g} to {high:g}")
        return number(value)
    if get_origin(kind) is not tuple:
        return kind(**{name: from_json(kind.__annotations__[name], value[name]) for name in value})
    if len(value) > MAX_ITEMS:
        raise ValueError(f"a list in its stages has over {MAX_ITEMS} items")
    kinds = get_args(kind)[:1] * len(value) if ... in get_args(kind) else get_args(kind)
    return tuple(from_json(*pair) for pair in zip(kinds, value, strict=True))
