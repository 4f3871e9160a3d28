"""Results as text: terminal tables, CSV, Markdown, LaTeX, JSON and HTML. Users' text stays text in each."""
