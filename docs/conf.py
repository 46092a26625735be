"""Sphinx settings, and a {source}`path` role that links to a page showing that file."""

from pathlib import Path

from docutils import nodes
from sphinx.util.docutils import SphinxRole

project = "probfc"
copyright = "2027, the probfc developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = "probfc"
default_role = "code"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 2
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_inherit_docstrings = False
autodoc_typehints = "none"
napoleon_use_ivar = True

PACKAGE = Path(__file__).parents[1] / "src" / "probfc"


class Source(SphinxRole):
    def run(self):
        if not (PACKAGE / self.text).is_file():
            raise FileNotFoundError(f"{self.env.docname} links to {self.text}, which is gone")
        page = "../" * self.env.docname.count("/") + f"source/{self.text}.html"
        return [nodes.reference("", "", nodes.literal(text=self.text), refuri=page)], []


def source_pages(app):
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        code = app.builder.highlighter.highlight_block(path.read_text(encoding="utf-8"), "python")
        body = f'<h1>{name}</h1><div style="--code-font-size: 72%">{code}</div>'
        yield f"source/{name}", {"title": name, "body": body}, "page.html"


def setup(app):
    app.add_role("source", Source())
    app.connect("html-collect-pages", source_pages)
