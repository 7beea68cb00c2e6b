"""The commands and their options. Each command imports only what it needs, when it runs."""

import os
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import catclf
from catclf._support.version import __version__
from catclf.cli import console
from catclf.cli.arguments import Command, check_names
from catclf.errors import CatclfError, OptionError, cause

if TYPE_CHECKING:
    from catclf.grading.verdict import Verdict
    from catclf.scoring.area import Area

DEFAULT_MODEL = "catclf.h5"

app = typer.Typer(
    help="Tell cats from non-cats, with logistic regression.",
    epilog="\b\nExamples:\n  catclf predict -m builtin img.jpg\n  catclf train data/",
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="Labelled images: a folder with cat/ and noncat/ (or train/ and test/) in it, "
        "a CSV table of paths and labels, or the course's HDF5 files.",
    ),
]
ModelPath = Annotated[
    str,
    Option(
        "--model",
        "-m",
        envvar="CATCLF_MODEL",
        metavar="MODEL",
        help="A model file, or the name of a ready-trained model: "
        "builtin, builtin-fast or builtin-large.",
    ),
]
Threshold = Annotated[float, Option(metavar="P", help="Answer cat when P(cat) is at least this.")]
Cats = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="Treat this folder name or label as cat, and all others as non-cat. Repeatable.",
    ),
]
Report = Annotated[
    str | None, Option(metavar="FILE.html", help="Also write a report, to open in a browser.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Csv = Annotated[bool, Option("--csv", help="Print a table, for a spreadsheet.")]
Zone = Annotated[
    list[str] | None,
    Option(
        metavar="BOX",
        help="Look only at this part: left,top,right,bottom, each from 0 to 1. "
        "The lower half is 0,0.5,1,1.",
    ),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="BOX", help="Never count a cat in this part. Repeatable.")
]
Rotate = Annotated[
    int,
    Option(
        metavar="DEGREES",
        show_default=False,
        help="First turn each picture clockwise, by 90, 180 or 270.",
    ),
]


def _show_version(asked: bool) -> None:
    if asked:
        console.show(f"catclf {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command(
    cls=Command,
    epilog="\b\nExamples:\n  catclf train data/\n"
    "  catclf train photos/ --features mobilenet --report report.html\n"
    "  catclf train pets/ --cat kittens --cat tabbies\n"
    "  catclf train data/ --solver gd --learning-rate 0.001 --learning-rate 0.0001\n"
    "  catclf train labels.csv --from builtin",
)
def train(
    context: typer.Context,
    data: Data,
    model: Annotated[
        str,
        Option(
            "--model", "-m", envvar="CATCLF_MODEL", metavar="FILE", help="Where to save the model."
        ),
    ] = DEFAULT_MODEL,
    features: Annotated[
        Literal["pixels", "mobilenet", "dinov2", "mobilenet-patches", "patches"],
        Option(
            help="What the model learns from. For real photos, choose mobilenet or dinov2. "
            "For small cats, choose patches; mobilenet-patches is a quicker one."
        ),
    ] = "pixels",
    start: Annotated[
        str | None,
        Option(
            "--from", metavar="MODEL", help="Start from this model, and teach it the new examples."
        ),
    ] = None,
    solver: Annotated[
        Literal["auto", "gd"], Option(help="auto needs no tuning; gd is plain gradient descent.")
    ] = "auto",
    l2: Annotated[
        float | None,
        Option(
            "--l2",
            metavar="X",
            help="The L2 penalty, against overfitting. [default: auto picks it; gd uses none]",
        ),
    ] = None,
    learning_rate: Annotated[
        list[float] | None,
        Option(
            metavar="A",
            help="For gd: the step size. Repeat it to compare several, and save the best. "
            "[default: 0.005]",
        ),
    ] = None,
    iterations: Annotated[
        int | None, Option(metavar="N", help="For gd: the number of steps. [default: 2000]")
    ] = None,
    balanced: Annotated[
        bool | None, Option("--balanced", help="For gd: weight both classes equally.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Shuffles the cross-validation split.")] = 0,
    cat: Cats = None,
    force: Annotated[
        bool,
        Option(
            "--force",
            help="Train even if corrections would be lost, or a camera's frames have one label.",
        ),
    ] = False,
    report: Report = None,
    json: Json = False,
) -> None:
    """Train a model, say how good it is, and save it."""
    from catclf import training
    from catclf.models import file
    from catclf.report import json_output, pages, text
    from catclf.training.options import Options

    chosen = getattr(context.get_parameter_source("features"), "name", "") != "DEFAULT"
    options = Options(
        features=features if chosen else None,
        start=None if start is None else catclf.load(start),
        solver=solver,
        l2=l2,
        learning_rate=learning_rate,
        iterations=iterations,
        balanced=balanced,
        seed=seed,
        cat=cat or (),
        force=force,
    )
    file.check_target(model)
    if report is not None:
        pages.check_target(report, model)
    result = training.run(data, options, console.progress, model)
    result.model.save(model)
    if json:
        console.show_json(json_output.training_json(result, model))
    else:
        _summarise(text.training_text(result, model), result.model.verdict)
    if report is not None:
        from catclf.report import scores

        scores.write(result, report, model)


@app.command(
    cls=Command,
    epilog="\b\nExamples:\n  catclf predict -m builtin img.jpg\n"
    "  catclf predict -m builtin Photos/ --report review.html\n"
    "  catclf predict Photos/ --only cat --copy-to Album/\n"
    "  find . -name '*.jpg' | catclf predict --files-from - --json",
)
def predict(
    inputs: Annotated[
        list[str] | None,
        Argument(metavar="INPUT", help="Images, clips, folders, or - for one on stdin."),
    ] = None,
    model: ModelPath = DEFAULT_MODEL,
    threshold: Threshold = 0.5,
    zone: Zone = None,
    ignore: Ignore = None,
    rotate: Rotate = 0,
    only: Annotated[
        Literal["cat", "non-cat"] | None, Option(help="Print only the paths that get this label.")
    ] = None,
    quiet: Annotated[
        bool, Option("--quiet", "-q", help="Print nothing. Exit with 0 for a cat, or 1 for none.")
    ] = False,
    null: Annotated[
        bool,
        Option(
            "--null",
            "-0",
            help="End lines with NUL, as xargs -0 expects, and read --files-from that way.",
        ),
    ] = False,
    files_from: Annotated[
        str | None, Option(metavar="FILE|-", help="Read more inputs from a list, one a line.")
    ] = None,
    json: Json = False,
    csv: Csv = False,
    copy_to: Annotated[
        str | None,
        Option(metavar="DIR", help="Copy the cats (or what --only selects) to this folder."),
    ] = None,
    report: Annotated[
        str | None,
        Option(
            metavar="FILE.html", help="Also write a page on which to check and correct the answers."
        ),
    ] = None,
) -> None:
    """Print the label, P(cat) and path of each image or clip."""
    # Images run on threads of our own, so starting BLAS's would only cost time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from catclf.cli import predict as predicting

    inputs = inputs or []
    if not inputs and files_from is None:
        raise OptionError("nothing to predict; pass an image, a folder, - or --files-from")
    if [*inputs, files_from].count(predicting.STDIN) > 1:
        raise OptionError("stdin can be read only once; pass - just once")
    style = _style(json, csv)
    if copy_to is not None and predicting.STDIN in inputs:
        raise OptionError("--copy-to needs files, not stdin; save the picture first")
    style, area = "none" if quiet else style, _area(zone, ignore)
    job = predicting.Job(model, threshold, style, only, null, copy_to, report, area, rotate)
    raise typer.Exit(job.run(catclf.load(model), inputs, files_from))


@app.command(
    cls=Command,
    epilog="\b\nExamples:\n  catclf watch -m builtin porch.mp4\n"
    "  catclf watch -m builtin rtsp://admin@camera.local/stream --save visits/\n"
    "  catclf watch -m builtin rtsp://camera.local/live --mqtt mqtt://home.local\n"
    "  catclf watch -m builtin /media/card --csv > visits.csv",
)
def watch(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="Cameras (rtsp://, http:// or a device), clips, photos, folders, or - for stdin.",
        ),
    ],
    model: ModelPath = DEFAULT_MODEL,
    threshold: Threshold = 0.5,
    zone: Zone = None,
    ignore: Ignore = None,
    rotate: Rotate = 0,
    gap: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="A visit ends after this long with no cat. "
            "[default: 5, or 60 after a photo and between files]",
        ),
    ] = None,
    save: Annotated[
        str | None, Option(metavar="DIR", help="Save each visit's best frame in this folder.")
    ] = None,
    collect: Annotated[
        str | None,
        Option(
            metavar="DIR", help="Save a sample of frames in this folder, to label and teach with."
        ),
    ] = None,
    mqtt: Annotated[
        str | None,
        Option(metavar="URL", help="Send visits to this MQTT broker, for Home Assistant."),
    ] = None,
    preview: Annotated[
        str | None,
        Option(
            metavar="FILE.jpg",
            help="Save the first picture with --zone and --ignore drawn on it, and stop.",
        ),
    ] = None,
    name: Annotated[
        list[str] | None,
        Option(
            "--name",
            metavar="NAME",
            help="What to call the camera in records, saved files and MQTT. "
            "Give one for each source.",
        ),
    ] = None,
    json: Json = False,
    csv: Csv = False,
) -> None:
    """Print when a cat arrives, and when it has left."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from dataclasses import replace

    from catclf.cli.watch import Job, save_preview
    from catclf.visits import Watch
    from catclf.visits.sources import parse

    named = parse(sources, name or [])
    style, area = _style(json, csv), _area(zone, ignore)
    loaded = catclf.load(model)
    scorer = replace(loaded.scorer, area=area)
    outputs = [folder for folder in (save, collect) if folder]
    watching = Watch(scorer, named, threshold, gap, rotate, avoid=outputs)
    if preview is not None:
        save_preview(watching, preview)
        return
    console.warn_if_poor(loaded)
    raise typer.Exit(Job(watching, style, save, collect, mqtt).run())


@app.command(cls=Command, epilog="\b\nExample:\n  catclf evaluate data/ --threshold 0.9")
def evaluate(
    data: Data,
    model: ModelPath = DEFAULT_MODEL,
    threshold: Threshold = 0.5,
    zone: Zone = None,
    ignore: Ignore = None,
    rotate: Rotate = 0,
    cat: Cats = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Measure a model's accuracy on labelled images."""
    from catclf import evaluation
    from catclf.report import json_output, pages, text

    loaded = catclf.load(model)
    if report is not None:
        pages.check_target(report, model)
    result = evaluation.run(
        loaded,
        data,
        threshold=threshold,
        cat=cat or (),
        area=_area(zone, ignore),
        rotate=rotate,
        progress=console.progress,
    )
    if json:
        console.show_json(json_output.evaluation_json(result, model))
    else:
        _summarise(text.evaluation_text(result, model), result.verdict)
    if report is not None:
        from catclf.report import scores

        scores.write(result, report, model)


@app.command(cls=Command, epilog="\b\nExample:\n  catclf info -m builtin")
def info(model: ModelPath = DEFAULT_MODEL, json: Json = False) -> None:
    """Show how a model was trained, and how it scored."""
    from catclf.report import json_output, text

    loaded = catclf.load(model)
    if json:
        console.show_json(json_output.model_json(loaded, model))
    else:
        _summarise(text.model_text(loaded, model), loaded.verdict)


def _style(json: bool, csv: bool) -> str:
    if csv and json:
        raise OptionError("--csv and --json do not go together; choose one")
    return "json" if json else "csv" if csv else "text"


def _area(zones: list[str] | None, ignore: list[str] | None) -> Area:
    from catclf.scoring import area

    if zones and zones[1:]:
        raise OptionError(
            "--zone can be given only once; take one box round them, and add --ignore"
        )
    return area.parse(zones[0] if zones else None, ignore or ())


def _summarise(lines: list[str], verdict: Verdict) -> None:
    console.input_errors.summarise()
    colour = {"good": "green", "guessing": "red"}.get(verdict.grade, "yellow")
    for line in lines:
        shown = console.wrapped(line, sys.stdout)
        console.show(console.coloured(shown, colour) if line == verdict.text else shown)


def run() -> int:
    """Run the command in sys.argv, and give its exit status."""
    console.set_up()
    try:
        check_names(sys.argv[1:])
        # Typer expands wildcards on Windows, but only in arguments that it finds by itself.
        arguments = None if sys.argv[1:] else ["--help"]
        return int(app(arguments, prog_name="catclf", standalone_mode=False) or 0)
    except console.OutputClosed:
        return 141  # what a shell reports of any program that SIGPIPE ends
    except SystemExit as error:  # Typer's own way out, after completion or a closed pipe
        return 141 if isinstance(error.__context__, BrokenPipeError) else 2 if error.code else 0
    except CatclfError as error:
        console.input_errors.summarise()
        console.tell(str(error))
    except typer.TyperException as error:
        console.tell(f"{error.format_message().rstrip('.')}; see --help")
    except MemoryError:
        console.tell("out of memory; use fewer images, or a machine with more")
    except Exception as error:  # Python's own status would be 1, which scripts read as "no cat"
        if console.debugging():
            import traceback

            traceback.print_exc()
        console.tell(
            f"unexpected {type(error).__name__}: {cause(error)}; "
            "this is a bug in catclf, and CATCLF_DEBUG=1 shows where"
        )
    return 2
