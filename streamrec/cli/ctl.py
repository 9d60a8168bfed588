"""`streamrec ctl` and `streamrec status`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from streamrec.cli.app import app
from streamrec.cli.connecting import PUBLISH, Endpoint, Key, ServerKey
from streamrec.errors import printable

if TYPE_CHECKING:
    from streamrec.protocol import wire


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def ctl(context: typer.Context) -> None:
    """Teach, retrain or adjust a running daemon."""
    from streamrec.cli.ctl_arguments import application

    application()(context.args, prog_name="streamrec ctl")


@app.command()
def status(
    endpoint: Endpoint = PUBLISH,
    stream: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also fail unless it is sending.")
    ] = None,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for an answer.")] = 3.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole message.")] = False,
    key: Key = None,
    server_key: ServerKey = None,
) -> None:
    """Show a daemon's health. The exit code is 0 only if it answers and all is well."""
    import msgspec

    from streamrec import commands
    from streamrec.protocol import wire

    fields = commands.fetch_status(endpoint, wire.Keys.of(key, server_key), timeout)
    report = msgspec.convert(fields, wire.Status)
    alive = {name for name, details in report.streams.items() if details.alive}
    problems = report.problems
    problems += [f"stream {name!r} is not sending" for name in stream or () if name not in alive]
    if as_json:
        print(json.dumps(fields | {"healthy": not problems, "problems": problems}))
    else:
        print("\n".join(map(printable, _lines(report))))
    if problems:
        sys.exit(f"streamrec: not healthy: {json.dumps(problems[0], ensure_ascii=False)}")


def _lines(report: "wire.Status") -> list[str]:
    verdict = "NOT HEALTHY" if report.problems else "healthy"
    lines = [f"{verdict}; up {report.uptime:.0f} s; model {report.model}"]
    lines += [f"problem: {problem}" for problem in report.problems]
    for source in report.sources:
        state = "connected" if source.connected else "not connected"
        lines.append(f"source {source.url}: {state}{_counts(source, 'frames bad refused')}")
    for name, stream in sorted(report.streams.items()):
        state = f"{stream.fps:.0f} fps" if stream.alive else f"silent for {stream.age:.0f} s"
        counts = _counts(stream, "processed lost late duplicate shed unusable")
        counts += f", {stream.lag:.1f} s late" if stream.alive and stream.lag_step else ""
        counts += f", armed for {stream.armed:.0f} s" if stream.armed else ""
        untracked = ", ".join(stream.untracked)
        lines.append(f"stream {name}: {state}{counts}{untracked and '; not tracked: '}{untracked}")
    for action in report.actions:
        counts = _counts(action, "runs failures")
        lines.append(f"action {action.number}: {action.does}, on {action.on}{counts}")
    return lines


def _counts(counters: object, names: str) -> str:
    """Return ", 3 lost" and so on for each of the named counters that is not zero."""
    return "".join(
        f", {count} {name}" for name in names.split() if (count := getattr(counters, name))
    )
