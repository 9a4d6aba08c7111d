"""A model's answer, from Markdown to HTML that holds no tag, link or image of the model's own."""

from markdown_it import MarkdownIt
from markupsafe import Markup

# Each of these makes a request or hides text, so it stays as it was written.
LEFT_AS_TEXT = ["link", "image", "autolink", "reference", "entity"]
LEVELS_ABOVE = 3  # The page's own headings.


def rendered(text: str) -> Markup:
    """Render a model's Markdown as HTML that is safe to put in a page."""
    parser = MarkdownIt("js-default", {"html": False}).disable(LEFT_AS_TEXT)
    tokens = parser.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # A column's alignment, which a report's policy forbids.
        if token.type.startswith("heading_"):
            token.tag = f"h{min(6, int(token.tag[1]) + LEVELS_ABOVE)}"
        for child in token.children or ():
            if child.markup == "__":  # More likely `__init__` than bold.
                child.type, child.content = "text", child.markup
    return Markup(parser.renderer.render(tokens, parser.options, {}))
