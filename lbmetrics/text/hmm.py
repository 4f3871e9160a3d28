"""jieba's way with runs of characters that its dictionary leaves single: a hidden Markov model guesses the words."""

from __future__ import annotations

import re
from typing import Any

from lbmetrics.text.jieba_model import JiebaModel

_IMPOSSIBLE = -3.14e100  # jieba's stand-in for log(0); finite, so it takes part in ties
_PIECE = re.compile(r"([\u4e00-\u9fd5]+)|[a-zA-Z0-9]+(?:\.[0-9]+)?%?|[+#&._%\-]+")


def word_ends(run: str, model: JiebaModel) -> list[int]:
    """The offsets in `run` at which a word ends."""
    ends = []
    for piece in _PIECE.finditer(run):
        ends.append(piece.end())
        if (han := piece[1]) and len(han) > 1:
            ends += _inner_ends(han, piece.start(), model)
    return ends


def _inner_ends(han: str, offset: int, model: JiebaModel) -> list[int]:
    """Viterbi decoding, in linear time. On a tie jieba takes the state whose letter sorts last."""
    emit_b, emit_m, emit_e, emit_s = (model.emission[state].get for state in "BMES")
    from_b, from_m, from_e, from_s = (model.transition[state] for state in "BMES")
    b_m, b_e, m_m, m_e = from_b["M"], from_b["E"], from_m["M"], from_m["E"]
    e_b, e_s, s_b, s_s = from_e["B"], from_e["S"], from_s["B"], from_s["S"]
    b, m, e, s = (model.start[state] + model.emission[state].get(han[0], _IMPOSSIBLE) for state in "BMES")
    # The word ends on the best path into each state, as linked lists that share their tails.
    path_b: Any = None
    path_m = path_e = path_s = path_b
    for position, character in enumerate(han[1:], offset + 1):
        after_e, after_s = (position, path_e), (position, path_s)
        emitted = emit_b(character, _IMPOSSIBLE)
        low, high = e + e_b + emitted, s + s_b + emitted
        next_b, into_b = (low, after_e) if low > high else (high, after_s)
        emitted = emit_s(character, _IMPOSSIBLE)
        low, high = e + e_s + emitted, s + s_s + emitted
        s, path_s = (low, after_e) if low > high else (high, after_s)
        emitted = emit_e(character, _IMPOSSIBLE)
        low, high = b + b_e + emitted, m + m_e + emitted
        e, path_e = (low, path_b) if low > high else (high, path_m)
        emitted = emit_m(character, _IMPOSSIBLE)
        low, high = b + b_m + emitted, m + m_m + emitted
        m, path_m = (low, path_b) if low > high else (high, path_m)
        b, path_b = next_b, into_b
    ends = []
    path = path_e if e > s else path_s
    while path:
        end, path = path
        ends.append(end)
    return ends
