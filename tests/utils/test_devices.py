"""The choice of device, with GPUs only pretended."""

import runpy
import sys

import pytest
import torch
from launching import LAUNCH_CONFIGS

from keygen2vec import UserError, using_device
from keygen2vec.scripts.cli import main
from keygen2vec.utils.hardware import enter_own_device, has_cuda, has_fast_bfloat16, own_device, repeatable_kernels


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)


@pytest.mark.parametrize(("name", "processes"), [("cpu", 1), ("one-gpu", 1), ("many-gpus", 2), ("many-machines", 2)])
def test_a_launch_config_leaves_the_precision_and_the_visible_gpus_alone(name, processes):
    from accelerate.commands.config.config_args import load_config_from_file

    config = load_config_from_file(str(LAUNCH_CONFIGS / f"{name}.yaml"))
    assert (config.num_processes, config.use_cpu) == (processes, name == "cpu")
    assert config.mixed_precision == "no" and config.gpu_ids in (None, "all")


def test_each_process_takes_its_own_gpu_unless_one_is_named(two_gpus, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert str(own_device()) == "cuda:1"
    with using_device("cpu"), using_device(None):
        assert str(own_device()) == "cpu" and not has_cuda()
    with using_device("cuda:0"):
        assert str(own_device()) == "cuda:0"
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(UserError, match="CUDA_VISIBLE_DEVICES"), using_device("cuda:0"):
        pass


def test_a_mac_uses_its_gpu_only_when_asked(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    assert str(own_device()) == "cpu"
    with using_device("mps"):
        assert str(own_device()) == "mps" and not has_fast_bfloat16()


def test_the_flag_reaches_training_and_inference(two_gpus, corpus, tiny_backbone, tmp_path, monkeypatch, capsys):
    """Anything that went to the pretended GPU would fail."""
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)  # Adam asks it
    model, on_cpu = str(tmp_path / "model"), ["--device", "cpu"]
    fast = ["--preset", "fast", "--backbone", tiny_backbone, "--epochs", "1"]
    assert main(["train", str(corpus), "--out", model, *fast, *on_cpu]) == 0
    assert main(["embed", model, str(corpus), "--out", str(tmp_path / "v.npy"), *on_cpu]) == 0
    assert main(["embed", model, str(corpus), "--out", str(tmp_path / "v.npy"), "--device", "cuda:2"]) == 2
    assert "one of: cpu, cuda, cuda:0, cuda:1" in capsys.readouterr().err


def test_training_on_cuda_asks_for_repeatable_kernels(two_gpus):
    with repeatable_kernels():
        assert torch.are_deterministic_algorithms_enabled() and not torch.backends.cuda.flash_sdp_enabled()
    assert not torch.are_deterministic_algorithms_enabled() and torch.backends.cuda.flash_sdp_enabled()


def test_a_process_asks_and_enters_only_its_own_gpu(two_gpus, monkeypatch):
    entered = []
    monkeypatch.setattr(torch.cuda, "set_device", entered.append)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: [(7, 5), (9, 0)][device.index])
    assert not has_fast_bfloat16()
    with using_device("cuda:1"):
        assert has_fast_bfloat16() and [enter_own_device()] == entered == [torch.device("cuda:1")]


@pytest.mark.parametrize(("code", "still_open"), [(0, False), (2, True)])
def test_a_launched_command_that_succeeds_ends_its_process_group(code, still_open, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    monkeypatch.setattr("keygen2vec.scripts.cli.main", lambda: code)
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    with pytest.raises(SystemExit):
        runpy.run_module("keygen2vec")
    assert torch.distributed.is_initialized() == still_open
    if still_open:
        torch.distributed.destroy_process_group()
