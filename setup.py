from pathlib import Path

from setuptools import find_packages, setup

PACKAGE_DIRS = {
    "keygen2vec": "modeling",
    "keygen2vec.scripts": "scripts",
    "keygen2vec.configs": "configs",
    "keygen2vec.hub_cards": "hub_cards",
}
REQUIRED = [
    "accelerate>=1.16,<2",
    "babel>=2.18,<3",
    "datasets>=5.2,<6",
    "defusedxml>=0.7",
    "evaluate>=0.4.6,<1",
    "filelock>=3.16",
    "fsspec>=2024.2",
    "httpx2>=2.16,<3",
    "huggingface-hub>=2.8,<3",
    "icu4py>=1.2,<2",
    "jinja2>=3.1",
    "lazy-loader>=0.4",
    "numpy>=2",
    "pandas>=2.2",
    "py3langid>=0.4,<1",
    "pyarrow>=21",
    "pydantic>=2.10,<3",
    "python-calamine>=0.11,<1",
    "python-dateutil>=2.9",
    "pyyaml>=6",
    "regex",
    "rjieba>=0.2.2,<1",
    "safetensors",
    "scikit-learn>=1.9,<2",
    "scipy>=1.15",
    "stopwordsiso>=0.7",
    "tokenizers",
    "tokie>=0.1.4,<0.2",
    "torch>=2.13,<3",
    "tqdm",
    "transformers>=5.27,<6",
    "tzdata",
    "usearch>=2.26,<3",
    "xlsxwriter>=3.2",
]
GENSIM = "gensim>=4.4,<5; python_version < '3.14'"  # it has no wheel there, and would fail the whole extra
FACETS = [GENSIM, "pot>=0.9.7", "rouge-score>=0.1.2", "sentencex>=1.0.32,<2"]
MODEL2VEC = "model2vec>=0.13,<1"
BENCHMARK = [
    "bertopic>=0.17.4,<1",
    "fasttext>=0.9.3",
    GENSIM,
    "matplotlib>=3.11",
    MODEL2VEC,
    "napkinxc>=0.7.2,<1",
    "networkx>=3.6",
    "semhash>=0.5,<1",
    "sentence-transformers>=6.3",
    "setfit>=1.2,<2",
    "skeletoken>=0.6,<0.7",  # for model2vec's distilling, whose own extra asks for an older transformers
]
ONNX = ["onnx>=1.18", "onnxruntime>=1.22", "onnxscript>=0.5"]
SERVE = ["fastapi>=0.115", "uvicorn>=0.30"]
CLIENTS = [
    "bertopic>=0.17.4,<1",
    "langchain-huggingface>=1.3",
    "langchain-openai>=1.8",
    "llama-index-embeddings-huggingface>=0.9",
    "llama-index-embeddings-openai-like>=0.4",
    "mteb>=2.28",
    "pytest",
    "setfit>=1.2,<2",
]
DEV = [
    "axe-playwright-python",
    "beautifulsoup4",
    "build",
    "graphql-core",
    "httpx",
    "hypothesis",
    "jsonschema",
    "markdown-it-py",
    "mkdocstrings-python",
    "mypy",
    "nbformat",
    "openai",
    "openpyxl",
    "playwright",
    "pytest",
    "pytest-xdist",
    "ruff",
    "schemathesis",
    "tensorboard",
    "types-python-dateutil",
    "types-PyYAML",
    "websockets>=15",
    "zensical",
]

setup(
    name="keygen2vec",
    version="0.3.0",
    description="Topic-aware document vectors learnt from tags, and readable multi-facet sentence embeddings",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    package_dir=PACKAGE_DIRS,
    packages=[*PACKAGE_DIRS, *(f"keygen2vec.{name}" for name in find_packages("modeling"))],
    package_data={
        "": ["*.yaml", "*.md", "*.jinja", "*.json", "*.jsonl", "*.txt", "*.html", "*.css", "*.js", "*.pyi", "py.typed"],
        "keygen2vec.configs": ["accelerate/*.yaml"],
    },
    install_requires=REQUIRED,
    extras_require={
        "facets": FACETS,
        "benchmark": BENCHMARK,
        "model2vec": [MODEL2VEC],
        "onnx": ONNX,
        "sentence-transformers": ["sentence-transformers>=6.3"],
        "serve": SERVE,
        "clients": SERVE + CLIENTS,
        "dev": FACETS + BENCHMARK + ONNX + SERVE + DEV,
    },
    entry_points={"console_scripts": ["keygen2vec = keygen2vec.scripts.cli:main"]},
)
