"""Released import paths, such as `keygen2vec.archive.estimator`, which programs and pickles still name.

Each stands for the package itself, which holds every public name.
"""

import sys

import keygen2vec

for _name in ("audit", "clusters", "corpus", "duplicates", "estimator", "export", "saved_clusters", "search"):
    globals()[_name] = sys.modules[f"{__name__}.{_name}"] = keygen2vec
