"""Sphinx settings.

Pages and notebooks link to each other and to the source by their paths in the repository, which
work on a code host and in JupyterLab. The functions below make the same links work in the manual,
and link citations, which are plain text for the same reason.
"""

import re
import shutil
import sys
from pathlib import Path

from docutils import nodes

DOCS = Path(__file__).parent
PACKAGE = DOCS.parent / "src" / "probfc"
sys.path.append(str(DOCS.parent))

from docs.citations import citations  # noqa: E402

project = "probfc"
copyright = "2027, the probfc developers"
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx.ext.viewcode",
    "sphinx-mathjax-offline",
    "sphinxcontrib.bibtex",
]
exclude_patterns = ["_build", "jupyter_execute"]  # myst-nb writes the second beside the first
html_theme = "furo"
html_title = "probfc"
html_theme_options = {"light_css_variables": {"code-font-size": "72%"}}  # fits 100 columns
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_search_scorer = str(DOCS / "scorer.js")
default_role = "code"
smartquotes = False  # quotation marks in docstrings are Python's

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
# A link to "page:ADDRESS" goes to that address as it stands.
myst_url_schemes = {"http": None, "https": None, "page": "{{path}}"}
nb_execution_mode = "off"  # the notebooks are saved with their outputs
bibtex_bibfiles = ["references.bib"]
bibtex_default_style = "plain"
bibtex_cite_id = "{key}"

autodoc_default_options = {
    "members": True,
    "member-order": "bysource",
    "inherited-members": "object, tuple, dict, Mapping",
}
autodoc_typehints = "none"

# Types are prose, such as "array of shape (n,)", and are not looked up as names.
napoleon_use_param = False
napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]


def copy_notebooks(app, config):
    """Sphinx reads only what is under docs/."""
    shutil.rmtree(DOCS / "notebooks", ignore_errors=True)
    hidden = shutil.ignore_patterns(".*")
    shutil.copytree(DOCS.parent / "notebooks", DOCS / "notebooks", ignore=hidden)


def redirect_links(app, docname, source):
    """Point links to src/, notebooks/ and docs/ at the manual's pages for those files."""
    top = "../" * docname.count("/")

    def to_source_page(link):
        if not (PACKAGE / link[1]).is_file():
            return link[0]  # which Sphinx reports as broken
        return f"](page:{top}source/{link[1]}.html)"

    text = re.sub(r"\]\((?:\.\./)+src/probfc/(.+?)\)", to_source_page, source[0])
    text = re.sub(r"\]\((?:\.\./)+notebooks/", "](/notebooks/", text)
    source[0] = re.sub(r"\]\((?:\.\./)+docs/", "](/", text)


def link_citations(app, doctree, docname):
    """Make each citation in running text a link to its entry in the bibliography."""
    if docname == "bibliography":
        return
    page = app.builder.get_relative_uri(docname, "bibliography")
    for text in list(doctree.findall(nodes.Text)):
        if not isinstance(text.parent, nodes.paragraph | nodes.emphasis):
            continue
        parts, done = [], 0
        for start, end, key in citations(text):
            if key:
                link = nodes.reference("", text[start:end], internal=True, refuri=f"{page}#{key}")
                parts, done = [*parts, nodes.Text(text[done:start]), link], end
        if parts:
            text.parent.replace(text, [*parts, nodes.Text(text[done:])])


def describe_figures(app, doctree, docname):
    """Name a notebook's figures after their sections, in place of their files."""
    unnamed = [image for image in doctree.findall(nodes.image) if not image.get("alt")]
    for number, image in enumerate(unnamed, start=1):
        section = image
        while not isinstance(section, nodes.section):
            section = section.parent
        image["alt"] = f"Figure {number}: {section[0].astext()}"


def source_pages(app):
    """A page of highlighted code for each file of the library."""
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        code = app.builder.highlighter.highlight_block(path.read_text(encoding="utf-8"), "python")
        body = f"<h1>{name}</h1>{code}"
        yield f"source/{name}", {"title": name, "body": body}, "page.html"


def setup(app):
    app.connect("config-inited", copy_notebooks)
    app.connect("source-read", redirect_links)
    app.connect("doctree-resolved", link_citations)
    app.connect("doctree-resolved", describe_figures)
    app.connect("html-collect-pages", source_pages)
