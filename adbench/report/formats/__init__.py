"""A document as HTML, Markdown, LaTeX and terminal text."""
