import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adrwatch.sources.x.rules import CONTEXT, build_queries, list_watched_names
from support.services import HOLD

FOREIGN = [{"id": "1", "value": "cats"}, {"id": "2", "value": "dogs", "tag": "adrwatch-test"}]
NAMES = st.builds(
    str.__add__, st.sampled_from(["z", "?z"]), st.text("abc", min_size=1, max_size=60)
)


def get_own_rules(x):
    return " ".join(rule["value"] for rule in x.server.rules if rule.get("tag") == "adrwatch")


@pytest.mark.parametrize("line", ["sertraline", "Zoloft", "sertraline: ourbrand"])
def test_a_watched_drug_includes_its_synonyms(tmp_path, line):
    (path := tmp_path / "watchlist.txt").write_text(line)
    names = list_watched_names(path)
    assert {"sertraline", "zoloft", line.split()[-1].lower()} <= set(names)
    assert "fluoxetine" not in names


def test_the_whole_lexicon_fits_the_limits():
    rules = build_queries(list_watched_names(None), 1_024)
    assert len(rules) <= 1_000
    assert max(map(len, rules)) <= 1_024


def test_ordinary_words_need_context_and_operators_are_quoted():
    assert build_queries(["a + b-12", "-from:me", 'say "or"', "or", "?addy"], 512) == [
        '((a "b-12") OR "-from:me" OR "say or" OR "or") lang:en -is:retweet',
        f"(addy) {CONTEXT} lang:en -is:retweet",
    ]


@given(st.lists(NAMES), st.integers(256, 1_024))
def test_queries_match_every_name_within_the_length(names, length):
    packed = build_queries(names, length)
    assert all(len(query) <= length for query in packed)
    assert set(re.findall(r"\bz\w+", " ".join(packed))) == {name.lstrip("?") for name in names}


def test_only_stale_rules_with_the_rule_tag_are_replaced(x):
    x.server.rules = [*FOREIGN, {"id": "3", "value": "aspirin", "tag": "adrwatch"}]
    x.run([0.1], [x.server.make_post(1), HOLD], until=lambda: x.posts)
    assert x.server.rules[:2] == FOREIGN
    assert "zoloft" in get_own_rules(x)
    assert "aspirin" not in get_own_rules(x)
    assert [list(write) for write in x.server.rule_writes] == [["add"], ["delete"]]


def test_rules_follow_the_watchlist_on_one_connection(x):
    x.should_block = lambda seconds: False

    def has_new_rules():
        if x.posts and "prozac" not in x.watchlist.read_text():
            x.watchlist.write_text("prozac\n")
        return "fluoxetine" in get_own_rules(x) and "sertraline" not in get_own_rules(x)

    x.run([x.server.make_post(1), HOLD], until=has_new_rules)
    assert len(x.server.connections) == 1


def test_exceeding_max_rules_is_reported(x, caplog):
    x.server.rules = FOREIGN
    assert x.run(max_rules=2)
    assert "`max_rules` is 2" in caplog.text
    assert x.server.rule_writes == x.server.connections == []


def test_rejected_rule_error_states_the_cause(x, caplog):
    x.watchlist = None
    assert x.run(rule_length=2_048)
    assert "X rejected a rule (UnprocessableEntity)" in caplog.text
