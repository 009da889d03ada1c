# Where the tickets come from. A token goes in GITHUB_TOKEN or GITEA_TOKEN, never here.
source: ''

# What may be done with no person looking. `keygen2vec triage replay` shows what is worth turning on.
# A field or tag is set only if this share was right on tickets that the model had not seen: see trust.html.
precision: 0.8
# ['*'] allows all, [] none, and ['*', '!wontfix'] all but one.
fields: [area/*, priority, team]
tags: ['*']
# One comment on a ticket that likely duplicates an open one.
comment: true

# The most tickets that one `run --apply` changes. The others wait for the next.
most_tickets: 30
# Train again once people have labelled this many more tickets. 0 is never.
retrain_after: 20
