import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from render.samples import AWKWARD, KINDS, sample

from fourfold.render.blocks import Paragraph, Table
from fourfold.render.markdown import markdown
from fourfold.render.text import sections_of

PARSER = MarkdownIt().enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|~$&#!-+=.:@1a ", "amp;", "<b>", "1. ", "__", "http://a.b", "---"]


def read_back(text):
    """The text of each paragraph and cell, and every kind of element."""
    tokens = PARSER.parse(text)
    inlines = [token.children for token in tokens if token.type == "inline"]
    kinds = {token.type.removesuffix("_open").removesuffix("_close") for own in (tokens, *inlines) for token in own}
    return ["".join(token.content for token in own).replace("\u2060", "") for own in inlines], kinds


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).map(str.strip).filter(bool))
@example(" ".join(AWKWARD))
@example("1. first")
@example("- item")
@example("a\\|b")
def test_any_text_reads_back_as_itself(text):
    texts, kinds = read_back(markdown([[Paragraph(text), Table([text], [[text]], "L")]]))
    assert texts == [text] * 3
    assert kinds == {"paragraph", "inline", "text", "table", "thead", "tbody", "tr", "th", "td"}


def test_nothing_notifies_or_links_on_a_code_host():
    written = markdown([[Paragraph("@someone #12 :tada: https://a.example www.a.example $x$")]])
    assert written == r"@&NoBreak;someone #&NoBreak;12 \:tada: https\://a.example www\.a.example \$x\$"


def test_usual_text_needs_no_escapes():
    text = "roc_auc >= 0.9 (p < 0.001), top_k_accuracy@5: 95% +0.1"
    assert markdown([[Paragraph(text)]]) == text


@pytest.mark.parametrize("kind", KINDS)
def test_every_block_of_the_report_is_there(kind):
    texts, kinds = read_back(sample(kind).to_markdown())
    for block in (block for section in sections_of(sample(kind)) for block in section):
        said = [block.text] if isinstance(block, Paragraph) else [cell for row in block.rows for cell in row if cell]
        assert {each.replace("\xa0", " ") for each in said} <= set(texts)
    assert not kinds & {"html_inline", "html_block", "link", "em", "code_inline", "heading"}
