"""Why two scores of one run differ: format slips, loopholes, and other tools' departures."""
