"""From scored rows to a report: each benchmark's averaging, warnings, signature and stored form."""
