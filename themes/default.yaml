# The terminal's own text and background, with middle tones that read on dark and on light.
text: default
dim: 243
heading: bold
good: 28
busy: 32
warn: 166
bad: bold 160
added: 28
removed: 160
titles: 243
cursor: reverse
marked: bold 133
key: bold 32
rule: 243
tab: bold underline
match: black on 220
context: bold
badge: bold reverse
field: 32
literal: 133
