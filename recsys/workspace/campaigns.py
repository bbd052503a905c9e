"""Saved campaigns. Their members never change; only outcomes are added."""

import hashlib
import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from recsys.campaigns.brief import Brief
from recsys.campaigns.planning import CALL, Campaign, Sources, Summary, plan
from recsys.campaigns.results import Result, measure, outcomes_from_file, outcomes_from_purchases
from recsys.data.cleaning import clean
from recsys.data.export import excel_bytes
from recsys.data.importing import Source, Upload
from recsys.data.schema import ID_LIST, OUTCOMES, Table
from recsys.errors import UserError
from recsys.progress import Progress, silent
from recsys.workspace.answers import record_campaign_answers
from recsys.workspace.disk import UNFINISHED, locked, new_folder, remembered, write_json
from recsys.workspace.folder import Workspace
from recsys.workspace.forecasts import make_forecast
from recsys.workspace.models import stored_model, stored_models
from recsys.workspace.snapshot import Snapshot
from recsys.workspace.tables import read_frame, write_frame


class About(BaseModel):
    name: str
    saved_at: datetime
    data_version: str
    generated: bool
    summary: Summary


@dataclass(frozen=True, eq=False)
class Saved:
    folder: Path
    about: About
    campaign: Campaign

    def workbook(self) -> bytes:
        summary = self.about.summary
        facts = {
            "Campaign": self.about.name,
            "Start": summary.start,
            "Days in which a sale counts": summary.brief.period,
            "Model": summary.brief.model,
            "Data": "generated" if self.about.generated else "imported",
            **dict(summary.funnel),
            "Calls": summary.calls,
        }
        about = pd.DataFrame({"What": list(facts), "Value": [str(value) for value in facts.values()]})
        return excel_bytes({"Calls": self.campaign.call_list, "About": about}, percent=(summary.measure,))


def _folder(workspace: Workspace, name: str) -> Path:
    return workspace.path / "campaigns" / hashlib.sha256(name.strip().encode()).hexdigest()[:16]


@remembered(64)
def _read(folder: Path, about_text: bytes) -> Saved:
    about = About.model_validate_json(about_text)
    return Saved(folder, about, Campaign(about.summary, read_frame(folder / "members.parquet")))


def saved_campaigns(workspace: Workspace) -> dict[str, Saved]:
    """By name, the newest first."""
    files = [path for path in workspace.path.glob("campaigns/*/about.json") if UNFINISHED not in path.parent.name]
    found = [_read(path.parent, path.read_bytes()) for path in files]
    return {saved.about.name: saved for saved in sorted(found, key=lambda saved: saved.about.saved_at, reverse=True)}


def saved_campaign(workspace: Workspace, name: str) -> Saved:
    found = saved_campaigns(workspace)
    if name.strip() not in found:
        raise UserError(f"There is no campaign '{name}'. The campaigns: {', '.join(found) or 'none'}.")
    return found[name.strip()]


def in_control_groups(snapshot: Snapshot) -> dict[str, str]:
    """The customers whom a running campaign needs left alone, each with that campaign's name."""
    return {
        customer_id: name
        for name, saved in saved_campaigns(snapshot.workspace).items()
        if saved.about.summary.is_running(snapshot.today)
        for customer_id in saved.campaign.members.customer_id[saved.campaign.members.group != CALL]
    }


def draft_campaign(snapshot: Snapshot, brief: Brief, progress: Progress = silent) -> Campaign:
    hybrid = stored_models(snapshot).get("hybrid") if brief.audience.segment else None
    sources = Sources(
        data=snapshot.data,
        model=stored_model(snapshot, brief.model).model,
        forecast=make_forecast(snapshot, brief.model, brief.period, progress),
        policy=snapshot.policy,
        segments=hybrid.model.state.segments if hybrid else None,
        earlier=tuple(saved.campaign for saved in saved_campaigns(snapshot.workspace).values()),
    )
    return plan(sources, brief)


def save_campaign(snapshot: Snapshot, name: str, brief: Brief, progress: Progress = silent) -> Saved:
    """Planned again under a lock, so that two campaigns saved at once keep out of each other's control group."""
    workspace, name = snapshot.workspace, name.strip()
    if not name:
        raise UserError("Give the campaign a name.")
    with locked(workspace.path, "campaigns"):
        if (target := _folder(workspace, name)).exists():
            raise UserError(f"There is already a campaign '{name}', and a saved one never changes. Choose a new name.")
        campaign = draft_campaign(snapshot, brief, progress)
        if not campaign.summary.calls:
            removed = "; ".join(f"{reason}: {count:,}" for reason, count in campaign.summary.funnel)
            raise UserError(f"Nobody is left to call. {removed}. Widen the audience or the limits.")
        about = About(
            name=name,
            saved_at=datetime.now(),
            data_version=snapshot.version.id,
            generated=snapshot.version.generated,
            summary=campaign.summary,
        )
        with new_folder(target) as folder:
            write_frame(folder / "members.parquet", campaign.members)
            write_json(folder / "about.json", about)
    return Saved(target, about, campaign)


def delete_campaign(workspace: Workspace, saved: Saved) -> None:
    """Frees its customers for other campaigns. The answers that it recorded stay."""
    with locked(workspace.path, "campaigns"):
        (saved.folder / "about.json").unlink()
        shutil.rmtree(saved.folder.rename(saved.folder.with_name(UNFINISHED + saved.folder.name)))


def _rows(table: Table, source: Source | Upload) -> tuple[pd.DataFrame, str]:
    upload = source if isinstance(source, Upload) else Upload(source)
    raw = upload.read(table)
    return clean(table, raw, upload.mapping(table, raw)).rows, raw.name


def read_ids(source: Source | Upload) -> list[str]:
    return _rows(ID_LIST, source)[0].customer_id.astype("str").unique().tolist()


def record_outcomes(workspace: Workspace, saved: Saved, source: Source | Upload) -> Result:
    """The file replaces any earlier one. Its sales, and the refusals of those called, enter the next training."""
    members = saved.campaign.members
    outcomes = outcomes_from_file(members, *_rows(OUTCOMES, source))
    result = measure(members, outcomes, from_file=True)
    write_frame(saved.folder / "outcomes.parquet", outcomes.to_frame("bought"))
    answered = (outcomes == 1) | ((outcomes == 0) & (members.group == CALL))
    given = members.loc[answered, ["customer_id", "product_id"]].assign(accepted=outcomes[answered] == 1)
    record_campaign_answers(workspace.path, saved.about.name, given)
    return result


def result_from_file(saved: Saved) -> Result | None:
    path = saved.folder / "outcomes.parquet"
    return measure(saved.campaign.members, read_frame(path).bought, from_file=True) if path.exists() else None


def result_from_purchases(snapshot: Snapshot, saved: Saved) -> Result:
    if snapshot.version.id == saved.about.data_version:
        raise UserError("Nothing has been imported since this campaign was saved. Import newer purchases, or outcomes.")
    members, summary = saved.campaign.members, saved.about.summary
    outcomes = outcomes_from_purchases(members, snapshot.imported, pd.Timestamp(summary.start), summary.end)
    return measure(members, outcomes, from_file=False)


def generated_outcomes(saved: Saved) -> pd.DataFrame:
    """Made-up answers for trying the results on the demo, in which a call adds 8 sales per 100."""
    members, summary = saved.campaign.members, saved.about.summary
    chances = members[summary.measure] + np.where(members.group == CALL, 0.08, 0)
    bought = np.random.default_rng(summary.brief.seed).random(len(members)) < chances
    return members[["customer_id"]].assign(bought=np.where(bought, "yes", "no"))
