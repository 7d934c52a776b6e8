# Soft colours on charcoal.
text: 252 on 234
dim: 245
heading: bold 255
good: 114
busy: 75
warn: 179
bad: bold 203
added: 114
removed: 203
titles: 245
cursor: bold 255 on 238
marked: bold 176
key: bold 75
rule: 240
tab: bold underline 255
match: 234 on 179
context: bold 255
badge: bold 234 on 179
field: 75
literal: 176
