"""`recsys campaign`."""

from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, Literal

import typer

from recsys.cli.console import Folder, Out, output, pairs, progress_on_stderr, say, snapshot_of, write_table
from recsys.errors import UserError

if TYPE_CHECKING:
    from recsys.workspace.campaigns import Saved

app = typer.Typer(help="Call lists and their results.", no_args_is_help=True)
Name = Annotated[str, typer.Option(help="The campaign's name.")]
Several = list[str] | None


@app.command()
def create(
    workspace: Folder,
    name: Name,
    capacity: Annotated[int, typer.Option(help="Calls. The control group comes on top.")],
    out: Out = None,
    model: Annotated[str | None, typer.Option(help="Default: auto, or else one that is trained.")] = None,
    period: Annotated[int | None, typer.Option(help="Days in which a sale counts. Default: 90.")] = None,
    product: Annotated[Several, typer.Option(help="Offer only these products.")] = None,
    segment: Annotated[int | None, typer.Option(help="Only this segment, numbered as on the Segments page.")] = None,
    holds: Annotated[Several, typer.Option(help="Only customers who hold these products.")] = None,
    where: Annotated[Several, typer.Option(metavar="ATTRIBUTE=A,B|LOW..HIGH", help="Only matching customers.")] = None,
    ids: Annotated[Path | None, typer.Option(help="Only the customers in this file.")] = None,
    standing: Annotated[Literal["any", "active", "lapsed", "prospects"], typer.Option()] = "any",
    product_limit: Annotated[Several, typer.Option(metavar="PRODUCT=CALLS")] = None,
    owner_limit: Annotated[Several, typer.Option(metavar="OWNER=CALLS")] = None,
    per_owner: Annotated[int | None, typer.Option(help="The most calls for any other owner.")] = None,
    control_share: Annotated[float | None, typer.Option(help="Of the selected customers. Default: 0.2.")] = None,
    rest_days: Annotated[int | None, typer.Option(help="Since a customer's last call. Default: 30.")] = None,
    refusal_days: Annotated[int | None, typer.Option(help="Since they declined the product. Default: 180.")] = None,
    win_back: Annotated[bool, typer.Option(help="Offer products that have lapsed.")] = True,
    seed: Annotated[int | None, typer.Option(help="Of the control group. Default: a new draw.")] = None,
) -> None:
    """Save a campaign with its control group, and write the call list."""
    from pydantic import ValidationError

    from recsys.campaigns.brief import Brief
    from recsys.workspace.campaigns import read_ids, save_campaign
    from recsys.workspace.models import stored_model

    snapshot = snapshot_of(workspace)
    audience = {
        "segment": segment,
        "holds": holds or [],
        "filters": [_filter(*pair) for pair in pairs("--where", where, "ATTRIBUTE=A,B or ATTRIBUTE=LOW..HIGH")],
        "ids": read_ids(ids) if ids else None,
        "standing": standing,
    }
    values = {
        "capacity": capacity,
        "model": stored_model(snapshot, model).manifest.name,
        "period": period,
        "products": product,
        "audience": audience,
        "product_limits": dict(pairs("--product-limit", product_limit, "PRODUCT=CALLS")),
        "owner_limits": dict(pairs("--owner-limit", owner_limit, "OWNER=CALLS")),
        "per_owner": per_owner,
        "control_share": control_share,
        "rest_days": rest_days,
        "refusal_days": refusal_days,
        "win_back": win_back,
        "seed": seed,
    }
    try:
        brief = Brief.model_validate({key: value for key, value in values.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"The campaign's {str(first['loc'][0]).replace('_', ' ')}: {first['msg']}.") from None
    with output(out) as file, progress_on_stderr() as progress:
        saved = save_campaign(snapshot, name, brief, progress)
        _write_list(saved, file, out)
    for reason, count in [*saved.about.summary.funnel, ("Calls", saved.about.summary.calls)]:
        say(f"{count:>10,}  {reason}")


def _filter(attribute: str, text: str) -> dict[str, Any]:
    low, is_range, high = text.partition("..")
    if is_range:
        return {"attribute": attribute, "low": low or None, "high": high or None}
    return {"attribute": attribute, "values": [value.strip() for value in text.split(",")]}


def _write_list(saved: Saved, file: IO[bytes], out: Path | None) -> None:
    if out and out.suffix.lower() == ".xlsx":
        file.write(saved.workbook())
    else:
        write_table(saved.campaign.call_list, file, out)


@app.command()
def export(workspace: Folder, name: Name, out: Out = None) -> None:
    """Write a saved campaign's call list again."""
    from recsys.workspace.campaigns import saved_campaign

    with output(out) as file:
        _write_list(saved_campaign(snapshot_of(workspace).workspace, name), file, out)


@app.command()
def results(
    workspace: Folder,
    name: Name,
    outcomes: Annotated[
        Path | None, typer.Option(help="Who bought. Default: the last such file, or else the purchases.")
    ] = None,
) -> None:
    """Show the lift of the calls over the control group."""
    from recsys.workspace import campaigns

    snapshot = snapshot_of(workspace)
    saved = campaigns.saved_campaign(snapshot.workspace, name)
    if outcomes:
        result = campaigns.record_outcomes(snapshot.workspace, saved, outcomes)
    else:
        result = campaigns.result_from_file(saved) or campaigns.result_from_purchases(snapshot, saved)
    print(result.sentence())
