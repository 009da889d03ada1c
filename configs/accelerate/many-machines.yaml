# Run the same command on each machine, with its own --machine_rank and with --main_process_ip set to the address of
# rank 0. All must see the same data and the same --out folder. Untested on GPUs, and across machines.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
use_cpu: false
gpu_ids: all
num_processes: 2          # over all machines
num_machines: 2
machine_rank: 0
main_process_ip: 127.0.0.1
main_process_port: 29500
rdzv_backend: static
same_network: true
mixed_precision: "no"     # leaves it to the preset, whose `auto` takes bf16 only where the hardware has it
