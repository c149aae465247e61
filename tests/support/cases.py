"""A synthetic post with every part of a case."""

from adrwatch_models.verdict import Detail, Drug, Reaction
from support.reporting import make_report

CASE_TEXT = (
    "34F here. Three days after starting Zoloft 50mg I had a fit and was admitted overnight. "
    "I quit it and I am fine now. Percocet for my back only makes me queasy, and I also take "
    "Synthroid. Write to jane@example.org or @jane_doe."
)


def find_span(words):
    start = CASE_TEXT.index(words)
    return start, start + len(words)


def make_case_report(*, has_second_suspect=False, **fields):
    details = {
        "age_years": Detail(34, *find_span("34")),
        "sex": Detail("female", *find_span("34F")),
        "dose": Detail("50 mg", *find_span("50mg")),
        "onset": Detail("3 days", *find_span("Three days")),
        "action": Detail("withdrawn", *find_span("quit it")),
        "outcome": Detail("recovered", *find_span("fine now")),
    }
    defaults = {
        "id": "post-8841",
        "text": CASE_TEXT,
        "author": "jane_doe",
        "url": "https://forum.example.org/8841",
    }
    post, verdict = make_report(
        details=details, serious=True, seriousness=["hospitalization"], **(defaults | fields)
    )
    role = "suspect" if has_second_suspect else "concomitant"
    verdict.drugs = [
        Drug("sertraline", *find_span("Zoloft"), "suspect"),
        Drug("acetaminophen", *find_span("Percocet"), role),
        Drug("oxycodone", *find_span("Percocet"), role),
        Drug("levothyroxine", *find_span("Synthroid")),
    ]
    nausea_drug = "acetaminophen + oxycodone" if has_second_suspect else "sertraline"
    verdict.reactions = [
        Reaction("seizure", *find_span("a fit"), "sertraline", False, serious=True),
        Reaction("nausea", *find_span("queasy"), nausea_drug, True),
    ]
    return post, verdict
