import logging
import os
import tempfile
import threading
from unittest import mock
from urllib.parse import urlsplit

# Set before any Hugging Face import. Tests of the Hub turn offline mode off for their own loopback server.
_CACHE = tempfile.TemporaryDirectory(prefix="keygen2vec-tests-")
os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=_CACHE.name, HF_UPDATE_DOWNLOAD_COUNTS="0", OMP_NUM_THREADS="1")
os.environ["NUMBA_DISABLE_JIT"] = "1"  # compiling BERTopic's UMAP takes longer than running it on the test corpus
os.environ.pop("HF_TOKEN", None)

import pytest  # noqa: E402
import torch  # noqa: E402
from support import PRESET_CHANGES, TOPICS, make_documents, write_jsonl  # noqa: E402

collect_ignore = ["clients"]  # `make clients` runs these


@pytest.fixture(autouse=True)
def same_process_afterwards():
    """Which tests share a worker differs from run to run, so none may leave a change for the next."""
    threads, logger = torch.get_num_threads(), logging.getLogger("keygen2vec")
    level = logger.level
    with mock.patch.dict(os.environ), mock.patch.object(logger, "handlers", []):  # `cli.main` sets both
        yield
    logger.setLevel(level)
    left = torch.get_num_threads()
    if left != threads:
        torch.set_num_threads(threads)
        pytest.fail(f"The thread count went from {threads} to {left}, which changes the rounding of later training.")


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """The folder of an untrained two-layer BERT that knows the test corpus's words and spells others by letter."""
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    words = {word for document in make_documents() for word in document["text"].split()} | set(TOPICS)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *".,?!-+#", *(f"##{letter}" for letter in letters)]
    vocabulary = {token: number for number, token in enumerate(tokens + sorted(words | set(letters)))}
    folder = tmp_path_factory.mktemp("tiny-backbone")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(vocabulary), max_position_embeddings=66, **sizes)).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A folder with train and test splits: three topics, with id, text, keywords and topic."""
    folder = tmp_path_factory.mktemp("corpus")
    write_jsonl(folder / "train.jsonl", make_documents(240))
    write_jsonl(folder / "test.jsonl", make_documents(60, seed=1))
    return folder


@pytest.fixture(scope="session")
def train_tiny(corpus, tiny_backbone, tmp_path_factory):
    """Trains a variant of PRESET_CHANGES once, and gives its folder."""
    from keygen2vec import train

    folders = {}

    def trained(variant):
        if variant not in folders:
            preset, out = variant.split("-")[0], tmp_path_factory.mktemp(variant)
            backbone = None if preset == "paper" else tiny_backbone
            train(corpus, out, preset=preset, backbone=backbone, config=PRESET_CHANGES[variant])
            folders[variant] = out
        return folders[variant]

    return trained


@pytest.fixture(scope="session")
def trained_model(train_tiny):
    """The folder of a tiny `fast` model trained on `corpus`."""
    return train_tiny("fast")


@pytest.fixture
def hub(monkeypatch, tmp_path_factory):
    """A stand-in for the Hub, on loopback."""
    from hub_server import TOKEN, Hub
    from huggingface_hub import constants

    endpoint = constants.ENDPOINT
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(endpoint, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)  # downloads do not read ENDPOINT
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path_factory.mktemp("hub")))  # each has one commit id
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # it would keep the first endpoint that it saw
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def running_chromium():
    """Not for the whole session: Playwright holds the thread's event loop while it runs."""
    from browser_support import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def running_firefox(tmp_path_factory):
    from browser_support import firefox

    with firefox(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    """Each browser in turn. A page must raise no error, and load only its own file or from its own server."""
    browser = request.getfixturevalue(f"running_{request.param}")
    yield browser
    assert browser.errors == []
    assert len({urlsplit(url).netloc or urlsplit(url).path for url in browser.requests}) <= 1
