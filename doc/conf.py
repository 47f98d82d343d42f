"""Sphinx settings. The site builds offline: sphinx-build -W doc doc/_build/html"""

import re

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml

import skthread

project = "skthread"
copyright = "The skthread developers"
release = skthread.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"  # the docstrings put names in single backticks

html_theme = "furo"
html_title = f"skthread {release}"
html_static_path = ["_static"]
html_css_files = ["layout.css"]
html_math_renderer = "mathml"

autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "filename_pattern": r"[/\\](plot_\w+|quickstart)\.py$",  # the others need downloads
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "abort_on_example_error": True,
}

_SCIKIT_LEARN_PLUMBING = re.compile(
    r"set_\w+_request|set_output|[gs]et_params|get_metadata_routing"
)


def _skip_plumbing(app, what, name, obj, skip, options):
    """These methods are the same on every estimator, and link into scikit-learn's own site."""
    return True if _SCIKIT_LEARN_PLUMBING.fullmatch(name) else None


def _write_mathml(translator, node):
    """Browsers draw MathML themselves, where MathJax would have to be downloaded."""
    translator.body.append(tex2mathml(node.astext(), as_block=isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (_write_mathml, None), (_write_mathml, None))
    app.connect("autodoc-skip-member", _skip_plumbing)
