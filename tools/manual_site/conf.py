"""Sphinx's settings."""

from pathlib import Path

project = html_title = "mxrt"
extensions = ["myst_parser", "breathe", "sphinx_copybutton"]
myst_heading_anchors = 4
highlight_language = "none"
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 100
smartquotes = False  # quoted words are mostly values to type
add_module_names = False

breathe_projects = {"mxrt": Path(__file__).resolve().parents[2] / "build/manual/xml"}
breathe_default_project = "mxrt"
copybutton_exclude = ".linenos, .gp, .go"

html_theme = "furo"
html_static_path, html_css_files = ["static"], ["manual.css"]
html_show_copyright = html_copy_source = html_use_index = html_domain_indices = False
