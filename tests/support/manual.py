"""The examples and links of README.md and docs/."""

import re
import shlex
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_COMMAND = re.compile(r"^[^#\s](?:.*<<'?(\w+)'?.*\n(?:.*\n)*?\1$|(?:.*\\\n)*.*)", re.MULTILINE)


def _parse_markdown(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def extract_blocks(page, *languages):
    """The language "indented" stands for the blocks that have no fence."""
    return [
        token.content
        for token in _parse_markdown(page)
        if {"fence": token.info, "code_block": "indented"}.get(token.type) in languages
    ]


def extract_commands(page):
    """Each shell command, with its continued lines or its here-document."""
    shell = extract_blocks(page, "sh", "bash", "shell")
    shell += [block for block in extract_blocks(page, "indented") if block.startswith("adrwatch ")]
    return [match[0] for block in shell for match in _COMMAND.finditer(block)]


def split_calls(command):
    """The words of each program that a command starts, without redirections."""
    line = command.replace("\\\n", " ").partition("\n")[0]
    reader = shlex.shlex(line, posix=True, punctuation_chars=True)
    reader.whitespace_split = True
    found, words = [[]], iter(reader)
    for word in words:
        if word in ("|", "&&", "||", ";", "&"):
            found.append([])
        elif word in (">", ">>", "<", "<<"):
            next(words)
        else:
            found[-1].append(word)
    return list(filter(None, found))


def extract_links(page):
    inline = [child for token in _parse_markdown(page) for child in token.children or ()]
    return [link for each in inline if (link := each.attrGet("href") or each.attrGet("src"))]


def extract_anchors(page):
    """As GitHub makes them from the headings."""
    tokens = _parse_markdown(page)
    titles = [tokens[n + 1].content for n, each in enumerate(tokens) if each.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}
