# Your changes to the groups. Write them here, and run `keygen2vec cluster` again with --follow on this folder.
# The file is carried into each later run. Groups go by their numbers, which the page and assignments.csv show.

rename:
  # 3: Payments

rename_subgroups:
  # 17: Refunds

merge:          # the others join the first
  # - [2, 5]

seed:           # a group of your own: its name, and perhaps the words that mark its documents
  # Dark mode: [dark mode, night theme]

exclude:        # tags and words to keep out of names; * stands for anything
  # - "team-*"
