"""Seeded damage of the kinds on which a scanner and a reader could disagree."""

import os

# For a longer search, set this variable to a factor.
EFFORT = int(os.environ.get("HARNESS_DAMAGE_EFFORT", "1"))

_PIECES = [
    *(bytes([byte]) for byte in b'0019af-+.eE ,,::()[]{}"\\=#\n\r\t\0\xff'),
    *(text.encode() for text in ("\N{ARABIC-INDIC DIGIT ONE}", "\N{NO-BREAK SPACE}", "9" * 9, " :7", "1:2 3:4 x")),
]


def damaged(data, chance, pieces=()):
    """The bytes with a few small changes, or cut."""
    changed = bytearray(data)
    for _ in range(chance.choice([1, 1, 1, 2, 5])):
        at = chance.randrange(len(changed) + 1)
        way = chance.random()
        if way < 0.05:
            del changed[at:]
        elif way < 0.2:
            del changed[at : at + chance.choice([1, 1, 3, 20])]
        elif way < 0.3:
            other = chance.randrange(len(changed) + 1)
            changed[at:at] = changed[other : other + chance.choice([3, 30, 300])]
        else:
            changed[at : at + chance.randrange(2)] = chance.choice([*_PIECES, *pieces])
    return bytes(changed)
