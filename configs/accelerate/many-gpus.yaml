# One process for each GPU of one machine: set --num_processes. Untested on GPUs.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
use_cpu: false
gpu_ids: all
num_processes: 2
num_machines: 1
mixed_precision: "no"     # leaves it to the preset, whose `auto` takes bf16 only where the hardware has it
