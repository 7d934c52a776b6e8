tests += [
]
