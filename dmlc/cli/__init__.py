"""The command line: a command for each step, and `run` for job files."""

import json
from dataclasses import MISSING, Field, fields
from typing import Any, get_args

import click

from dmlc.jobs.options import Step, flag
from dmlc.jobs.steps import COMMANDS
from dmlc.version import __version__

_NUMBERS = {int: (click.INT, "N"), float: (click.FLOAT, "X")}
_OUTPUT = [
    click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON document."),
    click.Option(["--report"], metavar="FILE.html", help="Also write a page with figures."),
    click.Option(["--quiet"], is_flag=True, help="Show no progress and no notes."),
]
_CLUSTER = [
    click.Option(
        ["--workers"], type=click.IntRange(0), metavar="N", help="Start N local worker processes."
    ),
    click.Option(["--memory-limit"], metavar="SIZE", help="For each of them, such as 4GB."),
    click.Option(["--scheduler"], metavar="ADDRESS", help="Use a running Dask cluster."),
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of the work, not of the alphabet."""
        return list(self.commands)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="dmlc")
def main() -> None:
    """Multi-label learning for data lakes, on Dask.

    DATA is files, folders, globs or URLs of Parquet, ARFF, CSV or LIBSVM. Columns are names or
    globs, separated by commas. The exit code is 2 for a wrong call or bad input, and 3 for a gate.
    """


def _parameter(field: Field) -> click.Parameter:
    about, required = field.metadata, field.default is MISSING
    if about.get("argument"):
        return click.Argument([field.name], nargs=-1 if about.get("repeats") else 1, required=True)
    if field.type is bool:
        return click.Option([flag(field.name)], is_flag=True, help=about["help"])
    kind = next(
        (_NUMBERS[each] for each in (field.type, *get_args(field.type)) if each in _NUMBERS), None
    )
    type_, metavar = kind or (click.STRING, about["metavar"])
    default: dict[str, Any] = {} if field.default in (MISSING, None) else {"default": field.default}
    return click.Option(
        [flag(field.name)],
        type=type_,
        metavar=metavar,
        help=about["help"],
        required=required,
        multiple=about.get("repeats", False),
        show_default=bool(default.get("default")),
        **default,
    )


def _command(name: str, kind: type[Step]) -> click.Command:
    def call(as_json: bool, report: str | None, quiet: bool, **options: Any) -> None:
        from dmlc.cli.session import Session

        cluster = _given({each.name: options.pop(str(each.name)) for each in _CLUSTER})
        with Session(quiet) as session:
            step = kind(**_given(options))
            step.check()
            result = _run_step(step, report, cluster)
        if as_json:
            _print_json(result.to_dict())
        else:
            session.show(result)

    # A step's own options come first, and a model before the data that it is used on.
    owners = {
        key: owner
        for owner in reversed(kind.__mro__)
        for key in vars(owner).get("__annotations__", ())
    }
    ordered = sorted(fields(kind), key=lambda field: kind.__mro__.index(owners[field.name]))
    parameters = [*map(_parameter, ordered), *_OUTPUT, *_CLUSTER]
    return click.Command(name, callback=call, params=parameters, help=kind.__doc__)


def _given(options: dict[Any, Any]) -> dict[str, Any]:
    given = {key: value for key, value in options.items() if value not in (None, ())}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}


def _run_step(step: Step, report: str | None, cluster: dict[str, Any]) -> Any:
    from dmlc.connection import connect
    from dmlc.jobs.places import check_places
    from dmlc.report.destination import check_report
    from dmlc.report.page import write_report

    check_places(step, report)
    step.check_output()
    if report is not None:
        check_report(report, step.overwrite)
    with connect(**cluster):
        result = step.run()
    if report is not None:
        write_report(result, report, overwrite=step.overwrite)
    return result


def _print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1, allow_nan=False))


for _name, _kind in COMMANDS.items():
    main.add_command(_command(_name, _kind))


@main.command(params=[*_OUTPUT, *_CLUSTER])
@click.argument("job", metavar="JOB.toml")
@click.option("--set", "assignments", metavar="KEY=VALUE", multiple=True, help="Set a parameter.")
@click.option("--dry-run", is_flag=True, help="Check the job, and say what would run.")
@click.option("--state", metavar="DIR", help="Where the job keeps records and finished steps.")
@click.option("--overwrite", is_flag=True, default=None, help="Let every step replace its output.")
def run(
    job: str, assignments: list[str], dry_run: bool, as_json: bool, quiet: bool, **settings: Any
) -> None:
    """Run the steps of a job file, skipping those that are unchanged."""
    from dmlc.cli.session import Session
    from dmlc.jobs.file import Job

    overruled = _given(settings)
    if overruled.keys() & {"workers", "scheduler"}:
        overruled = {"workers": None, "scheduler": None} | overruled
    with Session(quiet) as session:
        loaded = Job.load(job, assignments, **overruled)
        from dmlc.jobs.runner import Run

        attempt = Run(loaded, session.announce if as_json else session.narrate)
        try:
            attempt.plan() if dry_run else attempt.run()
        finally:
            if as_json and attempt.record:
                _print_json(attempt.record)
        if dry_run and not as_json:
            session.list_plan(attempt.record["steps"])
        elif loaded.settings.report and not dry_run:
            session.say(f"The report is {loaded.settings.report}")
