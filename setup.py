from pathlib import Path

from setuptools import find_packages, setup

PACKAGE_DIRS = {
    "keygen2vec": "modeling",
    "keygen2vec.scripts": "scripts",
    "keygen2vec.configs": "configs",
    "keygen2vec.hub_cards": "hub_cards",
}
EXTRAS = {
    "export": ["model2vec"],
}

setup(
    name="keygen2vec",
    version="0.1.0",
    description="Topic-aware document vectors learnt from tags, and readable multi-facet sentence embeddings",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    package_dir=PACKAGE_DIRS,
    packages=[*PACKAGE_DIRS, *(f"keygen2vec.{name}" for name in find_packages("modeling"))],
    package_data={"": ["*.yaml", "*.md", "*.jinja", "*.jsonl", "*.tsv", "*.txt", "*.html", "*.css", "*.js", "py.typed"]},
    install_requires=[],
    extras_require=EXTRAS,
    entry_points={"console_scripts": ["keygen2vec = keygen2vec.scripts.cli:main"]},
)
