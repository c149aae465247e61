"""Watchlists, label tables, MedDRA and Drugs@FDA. All rows and codes here are made up."""

import gzip

import pytest

from adrwatch_models import Detector, Options
from adrwatch_models.errors import ModelError
from adrwatch_models.lexicon import Lexicon
from adrwatch_models.lexicon.drug_matcher import DrugMatcher
from adrwatch_models.lexicon.watchlist import convert_fda_products, read_watchlist
from adrwatch_models.text.tokenizer import tokenize_text
from adrwatch_models.verdict import Coding


def write_file(path, text):
    path.write_bytes(text.encode())
    return path


def test_watchlist_adds_products_and_watchlist_only_excludes_others(tmp_path):
    watchlist = write_file(
        tmp_path / "w.txt", "\ufeffBrindolam: Brindavex, BX-101\r\n\r\nZoloft\r\n"
    )
    posts = [
        f"{drug} gave me a terrible rash" for drug in ("brindavax", "BX-101", "lustral", "prozac")
    ]

    verdicts = Detector.load(Options(watchlist=watchlist)).detect(posts)
    assert [each.drugs[0].name for each in verdicts if each.adr] == [
        *("brindolam", "brindolam", "sertraline", "fluoxetine")
    ]
    verdicts = Detector.load(Options(watchlist=watchlist, watchlist_only=True)).detect(posts)
    assert [each.adr for each in verdicts] == [True, True, True, False]


def test_ordinary_word_is_not_corrected_to_a_watched_product(tmp_path):
    drugs = DrugMatcher(
        read_watchlist(write_file(tmp_path / "w.txt", "mornings: morningz")), ["morning"]
    )
    assert drugs.find_mentions(tokenize_text("took it this morning")) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"ok\nname,brand\n", "line 2"), (b"# none\n", "no product"), (b"caf\xe9", "UTF-8")],
)
def test_invalid_watchlist_is_rejected(tmp_path, content, message):
    (tmp_path / "w.txt").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        read_watchlist(tmp_path / "w.txt")


@pytest.mark.parametrize(
    "table",
    [
        "drug,reaction\nsertraline,nausea\nsertraline,eye pain\n",
        '\ufeffOurs\r\n\r\nN;Reaction;DRUG\r\n;"Nausea";Zoloft\r\n;;\r\n;Eye pain;ZOLOFT\r\n',
    ],
)
def test_label_table_reports_listed_reactions(tmp_path, table):
    labels = Lexicon(Options(labels=write_file(tmp_path / "labels.csv", table))).labels
    assert labels.is_listed("sertraline", "nausea") is True
    assert labels.is_listed("sertraline", "pain") is False
    assert labels.is_listed("fluoxetine", "nausea") is None


def test_table_without_required_columns_is_rejected(tmp_path):
    with pytest.raises(ModelError, match="`drug` and `reaction`"):
        Lexicon(Options(labels=write_file(tmp_path / "labels.csv", "a,b\n1,2\n"))).load_files()


def test_verdict_includes_sider_and_meddra_data(tmp_path):
    write_file(tmp_path / "drug_names.tsv", "CID1\tsertraline\n")
    (tmp_path / "meddra_all_se.tsv.gz").write_bytes(gzip.compress(b"CID1\tx\tC1\tPT\tC1\tNausea\n"))
    write_file(tmp_path / "llt.asc", "11$Queasy$1$$$$$$$Y$$\r\n12$Nausea$2$$$$$$$N$$\r\n")
    write_file(
        tmp_path / "mdhier.asc",
        "1$0$0$0$Term one$h$g$Second class$s$$0$N$\r\n1$0$0$0$Term one$h$g$First class$s$$0$Y$\r\n",
    )
    detector = Detector.load(Options(labels=tmp_path, meddra=tmp_path))
    [verdict] = detector.detect(["zoloft gave me nausea and a rash"])
    assert {each.term: each.listed for each in verdict.reactions} == {"nausea": True, "rash": False}
    assert verdict.meddra == {"nausea": Coding("1", "Term one", "First class")}


def test_fda_products_convert_to_a_watchlist(tmp_path):
    products = write_file(
        tmp_path / "Products.txt",
        "ApplNo\tDrugName\tActiveIngredient\n"
        "1\tZOLOFT\tSERTRALINE HYDROCHLORIDE\n"
        "2\tBRINDAVEX XR\tBRINDOLAM MESYLATE\n"
        "3\tSUNSHINE\tBRINDOLAM; ASPIRIN\n",
    )
    entries = read_watchlist(write_file(tmp_path / "w.txt", convert_fda_products(products)))
    assert {entry.head: entry.names for entry in entries} == {
        "aspirin + brindolam": ["?sunshine"],
        "brindolam": ["brindavex"],
    }
