"""Each benchmark's tasks, as a table of declarations."""
