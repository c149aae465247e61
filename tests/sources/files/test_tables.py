import csv
import io
from datetime import UTC, date, datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adrwatch.sources.files import workbook


def encode_csv(rows, separator=","):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue()


def encode_xlsx(*sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def list_days(result):
    return [post.posted_at and str(post.posted_at.date()) for post in result.posts]


def test_askapatient(read, sample, caplog):
    result = read(sample("askapatient.csv"), drug="sertraline")
    post = result.posts[0]
    assert post.text == "nausea, no sleep\nIt didn't help me."
    assert (post.kind, post.drug, post.condition) == ("review", "sertraline", "depression")
    assert list_days(result) == ["2019-03-04", "2018-11-23", "2020-01-15"]
    assert not caplog.text
    read(sample("askapatient.csv"))
    assert "--drug" in caplog.text


def test_drugs_com(read, sample):
    result = read(sample("drugs-com.tsv"), drug="not needed")
    assert [(p.source, p.drug, p.rating, p.text) for p in result.posts] == [
        ("drugs.com", "Lisinopril", 1, "I've coughed for a month."),
        ("drugs.com", "Metformin", 5, "Sugar is down & I feel well."),
    ]


def test_webmd_side_effects_column_is_ignored(read, sample):
    result = read(sample("webmd.csv"))
    assert [(p.rating, p.text) for p in result.posts] == [
        (2, "My legs ache all night."),
        (5, "No attacks since spring."),
    ]
    assert result.skipped == {"title or header": 1, "without text": 1}


def test_different_reviews_never_share_an_id(read):
    files = [
        "uniqueID,drugName,review\n1,aspirin,nausea",
        "uniqueID,drugName,review\n1,aspirin,rash",
        "Rating,Side Effects,Comments,Age\n1,nausea,,30\n1,nausea,,31",
        "id,text\n1.23457E+18,nausea\n1.23457E+18,rash",
    ]
    assert len({post.id for file in files for post in read(file).posts}) == 6


def test_generic_table_ids_are_used_only_with_a_named_source(read):
    first, second = "id,story\n1,nausea", "id,story\n1,rash"
    assert len({read(t, text_column="story").posts[0].id for t in (first, second)}) == 2
    (post,) = read(first, text_column="story", source="poll").posts
    assert (post.source, post.id) == ("poll", "1")


def test_native_names_give_the_same_records_as_json(read):
    table = read("ID,Text,Drug,Rating,Posted at,Deleted\n,itchy,aspirin,4,2024-01-02,\n7,,,,,TRUE")
    lines = read(
        '{"text": "itchy", "drug": "aspirin", "rating": 4, "posted_at": "2024-01-02"}\n'
        '{"id": 7, "deleted": true}'
    )
    assert (table.posts, table.deletions, table.errors) == (lines.posts, lines.deletions, [])


@pytest.mark.parametrize("save", [encode_csv, lambda rows: encode_csv(rows, ";"), encode_xlsx])
def test_an_irregular_table_reads_like_a_clean_one_and_every_row_is_counted(read, sample, save):
    header, *rows = csv.reader(io.StringIO(sample("webmd.csv").decode()))
    header = [f" {name.upper()} " for name in header]
    irregular = [["Reviews, March"], [], header, rows[0], [""] * 12, header, *rows[1:]]
    result = read(save(irregular))
    assert (result.posts, result.errors) == (read(sample("webmd.csv")).posts, [])
    assert len(result.posts) + sum(result.skipped.values()) == len(irregular)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('aé,;\t"\n |', min_size=1), max_size=5), st.sampled_from(",;\t|"))
def test_any_text_round_trips_with_any_separator(read, texts, separator):
    result = read(encode_csv([("id", "text"), *enumerate(texts)], separator))
    assert (result.texts, result.errors) == ([t.strip() for t in texts if t.strip()], [])


def test_unbalanced_quote_merges_no_rows(read):
    result = read(
        'id\ttext\n1\t"never closed\n2\tfine\n3\t"Great" they said\n4\t"open again\n5\tok'
    )
    assert result.texts == ['"never closed', "fine", '"Great" they said', '"open again', "ok"]


def test_unquoted_separator_is_an_error_and_does_not_truncate_the_text(read):
    result = read("id,text\n1,dizzy, then sick\n2,fine")
    assert result.texts == ["fine"]
    assert result.errors[0].startswith("2: The row has 3 cells")
    assert read("text\ndizzy, then sick").texts == ["dizzy, then sick"]


@pytest.mark.parametrize(
    ("name", "table"), [("a.csv", "who,title,story\n1,a,b"), ("a", "id,drug,title,story\n1,x,a,b")]
)
def test_unknown_text_column_is_an_error(read, name, table):
    assert "--text-column" in read(table, name).errors[0]
    assert "`storey`" in read(table, name, text_column="storey").errors[0]
    assert read(table, name, text_column=["Title", "story"]).texts == ["a\nb"]


def test_ratings_out_of_ten_are_not_read_as_stars(read):
    table = "text,rating\na,4\nb,10\nc,7"
    rejected = read(table)
    assert rejected.posts == []
    assert rejected.errors[0].startswith("3: The rating 10 is above 5")
    assert [post.rating for post in read(table, rating_scale=10).posts] == [2.33, 5, 3.67]


def test_pandas_float_formatting_is_normalized(read):
    assert read("id,text,rating\n1.0,a,4e+00").posts == read("id,text,rating\n1,a,4").posts


def test_rating_formats(read, caplog):
    result = read("text;rating\na;4,5\nb;10/10\nc;3 stars\nd;N/A\ne;55")
    assert [post.rating for post in result.posts] == [4.5, 5, 3, None, None]
    assert "input:6: The rating 55 is above 5. Give the maximum" in caplog.text


@pytest.mark.parametrize(
    "date_text",
    [
        *("2024-03-04", "2024/03/04", "20240304", "4.3.2024", "March 4th, 2024", "4-Mar-24"),
        *("4.3.2024Email", "1709510400000000"),
        *("45355", "1709510400", "1709510400000", "3 Mar 2024 7:00 PM EST"),
        "Mon Mar 04 2024 02:00:00 GMT+0200",
    ],
)
def test_date_formats(read, date_text):
    (post,) = read(f"text;date\na;{date_text}").posts
    assert post.posted_at == datetime(2024, 3, 4, tzinfo=UTC)


@pytest.mark.parametrize("date_text", ["yesterday", "March 4", "31/02/2024", "12"])
def test_an_unreadable_date_is_dropped_and_the_post_is_kept(read, date_text, caplog):
    result = read(f"text;date\na;{date_text}")
    assert ([post.posted_at for post in result.posts], result.errors) == ([None], [])
    assert "input:2: The date" in caplog.text


def test_date_order_comes_from_the_file_or_the_option(read, caplog):
    table = "text,date\na,01/02/2024\n"
    rejected = read(table)
    assert rejected.posts == []
    assert rejected.errors[0].startswith("2: The date 01/02/2024 is ambiguous. Give --date-order")
    assert list_days(read(table, date_order="day-first")) == ["2024-02-01"]
    assert list_days(read(table + "b,12/25/2024")) == ["2024-01-02", "2024-12-25"]
    mixed = read(table + "b,25/12/2024\nc,12/25/2024")
    assert list_days(mixed) == ["2024-02-01", "2024-12-25", None]
    assert "input:4: The date 12/25/2024 is not day-first" in caplog.text


def test_workbook_yields_every_sheet_and_its_typed_cells(read):
    rows = [["id", "text", "rating", "date"], [1.0, "itchy", 4, date(2024, 1, 2)]]
    result = read(encode_xlsx([["About this file"]], rows, [["Text"], ["sore"]]))
    assert result.texts == ["itchy", "sore"]
    assert (result.posts[0].id, result.posts[0].posted_at.day) == ("1", 2)
    assert result.skipped["in a sheet without a header"] == 1


def test_corrupt_or_oversized_workbook_is_rejected(read, monkeypatch):
    book = encode_xlsx([["text"], *[["a" * 30_000]] * 10, *[[str(n) * 30_000] for n in range(9)]])
    assert "Not a readable xlsx" in read(book[:2000]).errors[0]
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 100_000)
    assert "Save it as CSV" in read(book).errors[0]


def test_a_rounded_id_deletes_nothing_and_merges_nothing(read):
    rows = ["1.23E+18,ann,,true,", ",1.23E+18,,true,", "7,1.23E+18,1.23E+18,,rash"]
    result = read("\n".join(["id,author,repost_of,deleted,text", *rows]))
    assert result.deletions == []
    assert len(result.errors) == 2 and "rounded the `id`" in result.errors[0]
    assert [(post.id, post.author, post.repost_of) for post in result.posts] == [("7", None, None)]
