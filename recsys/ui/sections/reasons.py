"""An explanation as a chart and sentences, the same on the Customer and Knowledge graph pages."""

from recsys.models.base import Reason
from recsys.ui import charts, text
from recsys.ui.colours import LOWERED, RAISED

_MOST_BARS, _MOST_SENTENCES = 9, 5


def show(reasons: list[Reason]) -> None:
    main, *others = reasons
    text.notice(main.text)
    weighted = sorted((reason for reason in reasons if reason.weight), key=lambda reason: -abs(reason.weight or 0))
    if weighted:
        labels, weights = [reason.label for reason in weighted], [reason.weight or 0 for reason in weighted]
        if len(weighted) > _MOST_BARS:
            labels[_MOST_BARS - 1 :] = [f"{len(weighted) - _MOST_BARS + 1} smaller effects together"]
            weights[_MOST_BARS - 1 :] = [sum(weights[_MOST_BARS - 1 :])]
        colours = [RAISED if weight > 0 else LOWERED for weight in weights]
        charts.show(charts.bars(labels, weights, "Lowered or raised the score by", "+.2f", colours))
    told = [reason for reason in others if reason.in_score and (reason.path or not reason.weight)]
    text.bullets(
        reason.text + (f" Its share of the score: {reason.weight:+.2f}." if reason.weight else "")
        for reason in told[:_MOST_SENTENCES]
    )
    if context := [reason.text for reason in others if not reason.in_score]:
        text.small("Context only, not part of the score:")
        text.bullets(context[:_MOST_SENTENCES])
