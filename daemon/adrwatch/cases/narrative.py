"""The case narrative, data element H.1."""

from collections.abc import Iterator

from adrwatch.cases.case import DETAIL_LABELS, Case


def format_narrative(case: Case) -> str:
    """Return a summary and the masked text, without the post's id, link, author or comments."""
    return "\n".join(_iter_lines(case))


def _iter_lines(case: Case) -> Iterator[str]:
    post = case.post
    posted = f", posted on {post.day}" if post.dated else ""
    yield f"Report from the online source {post.source}{posted}."
    if case.is_confirmed:
        yield "A reviewer confirmed that it reports an adverse reaction."
    else:
        yield "It was detected automatically and has not been reviewed."
    for reaction in case.reactions:
        suspects = ", ".join(reaction.listed_by_drug) or "not stated"
        yield f"Reaction: {reaction.name}. Suspect drug: {suspects}."
    for name, label in DETAIL_LABELS.items():
        if (detail := case.details.get(name)) and detail.is_reportable:
            origin = "reviewed" if detail.is_reviewed else "extracted automatically, not reviewed"
            yield f"{label}: {detail.value} ({origin})."
    if post.text is None:
        yield "The text of the post is not stored."
    else:
        yield f"Text of the post, with handles and contact details masked:\n{post.text}"
