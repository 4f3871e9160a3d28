"""The one answer that a reply states: where it stands, and what it is as a letter, a number, a list, a text or code.

`robust` and `reward` read every benchmark's replies in this way. The gold tells what form an answer has and where an
item ends. It never chooses among a reply's candidates, so that naming more of them cannot pay.
"""
