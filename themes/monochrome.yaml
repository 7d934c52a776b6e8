# No colour at all. NO_COLOR, and a terminal that has none, choose it.
text: default
dim: default
heading: bold
good: default
busy: default
warn: bold
bad: bold
added: bold
removed: default
titles: underline
cursor: reverse
marked: bold
key: bold
rule: default
tab: bold underline
match: bold underline
context: bold
badge: bold reverse
field: bold
literal: default
