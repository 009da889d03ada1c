# The first GPU of those in CUDA_VISIBLE_DEVICES. Untested on a GPU.
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
use_cpu: false
gpu_ids: all
num_processes: 1
num_machines: 1
mixed_precision: "no"     # leaves it to the preset, whose `auto` takes bf16 only where the hardware has it
