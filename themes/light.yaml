# Deep colours on white.
text: 235 on 231
dim: 242
heading: bold 232
good: 28
busy: 25
warn: 130
bad: bold 124
added: 28
removed: 124
titles: 242
cursor: bold 232 on 253
marked: bold 90
key: bold 25
rule: 248
tab: bold underline 232
match: 232 on 222
context: bold 232
badge: bold 231 on 130
field: 25
literal: 90
