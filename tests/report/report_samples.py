"""The profiles of the report's tests, and reading what a page says of them."""

from pathlib import Path

# 10,000 counts. `scan` loops at line 2 for `parse` and at line 3 for `print`.
PROFILE = """\
main:7000:10
 1: 600
 4: 400 _ZN2ns3BoxIiE3putEi:300 puts:100
 2: parse:4000
  1: 1000
  5: scan:3000
   1: 100
   2: 2900
   3: 0
   !Attributes: 2
  !Attributes: 3
 3: print:2000
  1: 500
  7.1: scan:1500
   1: 100
   2: 0
   3: 1400 puts:70
   !Attributes: 1
  !Attributes: 2
_ZN2ns3BoxIiE3putEi:2500:300
 1: 2500
scan:500:20
 1: 20
 2: 480
"""

# 20,000 counts.
BASE = """\
main:14000:10
 1: 2000
 2: parse:12000
  1: 12000
  !Attributes: 3
 9: _ZN2ns3BoxIiE3putEi:0
  1: 0
  !Attributes: 2
_ZN2ns3BoxIiE3putEi:5000:300
 1: 5000
legacy:1000:1
 1: 1000
"""


def saved(text, name="app.prof"):
    Path(name).write_bytes(text.encode(errors="surrogateescape"))
    return name


def number(text):
    return int(text.replace(",", "") or 0)


def column(rows, heading):
    return [row[heading] for row in rows]
