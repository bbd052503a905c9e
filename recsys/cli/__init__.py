"""The `recsys` command. Each command imports what it needs when it runs, so that help and small jobs start at once."""

import logging
import os
import sys

import typer

from recsys.cli import add_gensim, campaign, dashboard, data, models
from recsys.errors import Cancelled, UserError, without_data

app = typer.Typer(
    help="Next Offer: whom to call, about what, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("app")(dashboard.serve)
app.command("demo")(data.demo)
app.command("import")(data.import_tables)
app.command("train")(models.train)
app.command("recommend")(models.recommend)
app.command("evaluate")(models.evaluate)
app.command("add-gensim")(add_gensim.add_gensim)
app.add_typer(campaign.app, name="campaign")


def main() -> None:
    debugging = bool(os.environ.get("RECSYS_DEBUG"))
    logging.captureWarnings(not debugging)  # users cannot act on a library's warning, and it may quote their data
    try:
        app()
    except UserError as error:
        sys.exit(str(error))
    except Cancelled:
        sys.exit("The job was cancelled from the dashboard.")
    except Exception as error:
        if debugging:
            raise
        sys.exit(without_data(error))
