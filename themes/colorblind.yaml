# Blue against orange, never green against red, on the terminal's own background.
text: default
dim: 243
heading: bold
good: 32
busy: default
warn: bold 172
bad: bold underline 166
added: 32
removed: 166
titles: 243
cursor: reverse
marked: bold underline
key: bold
rule: 243
tab: bold underline
match: black on 220
context: bold
badge: bold reverse
field: 32
literal: 172
