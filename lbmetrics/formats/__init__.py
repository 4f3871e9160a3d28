"""From a neutral document to terminal text, CSV, Markdown, LaTeX, JSON and HTML. Users' text stays text in each."""
