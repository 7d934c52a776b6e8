# The brightest colours on black, and nothing faint.
text: 231 on 16
dim: default
heading: bold
good: bold 46
busy: bold 51
warn: bold 226
bad: bold 231 on 160
added: bold 46
removed: bold 213
titles: underline
cursor: bold 16 on 231
marked: bold 226
key: bold 226
rule: default
tab: bold reverse
match: 16 on 226
context: bold
badge: bold 16 on 226
field: bold 51
literal: 226
