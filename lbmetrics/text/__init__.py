"""From raw text to what a metric compares: answer areas, cleaned lines, words."""
