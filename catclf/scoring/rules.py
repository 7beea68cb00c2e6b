"""Every number, beside the weights, that decides a stage's answer. See docs/model-file.md."""

from typing import Annotated, Any, NamedTuple, get_args, get_origin

ANY = 1e9  # as a limit, none
MAX_ITEMS = 8  # in any list of a model file

Number = Annotated[float, -ANY, ANY]
Share = Annotated[float, 0, 1]
Range = tuple[Number, Number]  # from the first, up to but not including the second


class When(NamedTuple):
    logits: Range
    sides: Range = (0, ANY)  # the picture's short side, in pixels


class Zoom(NamedTuple):
    """One closer look: a square crop round the best patches, scored as a picture of its own."""

    top: Share  # those patches lie in this top share of the range of scores
    margin: Annotated[float, 1, 100]  # the crop's side is this many times their extent,
    min_share: Share  # and at least this share of the short side,
    weight: Share  # of the crop's logit, against the answer so far,
    floor: Number = -ANY  # which counts as no less than this
    min_pixels: Number = 0  # on the crop's side
    logits: Range = (-ANY, ANY)  # a later zoom is made only if the answer so far is in this range,
    max_area: Share = 1  # and it covers no more than this share of the last crop
    keep_box: Number = ANY  # it may hold only part of the cat, so an answer over this keeps its box


class Search(NamedTuple):
    """Zooms on the best place that no earlier search has covered, each inside the last."""

    when: When  # by the logit of the whole picture
    zooms: tuple[Zoom, ...]
    min_peak: Number = -ANY  # the logit that the place's best patch needs
    penalty: Number = 0  # taken off the answer: each further place is another chance to be fooled


class BoxRule(NamedTuple):
    """The box is round the best cell, and the cells near it that score as these say."""

    top: Share  # of the range of scores
    min_score: Number
    reach: Annotated[int, 0, 16]  # cells from one to the next


class Rules(NamedTuple):
    box: BoxRule
    searches: tuple[Search, ...] = ()
    stop_at: Number = ANY  # an answer that ends the searches
    go_on: tuple[When, ...] = ()  # to the next stage
    weight: Number = 0  # of this stage's answer, which is added to the next stage's,
    floor: Number = -ANY  # and counts there as no less than this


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
